"""The guided search: an evolutionary search over sparse, penalised sums of small terms.

A task hands it a loss and a style, which says what terms it may use. Read it from `search.py`.

Its words:

sample   the rows that one search works on: all the training rows, or some that stand for them
column   a stored column of numbers. Each level of a category is one
feature  what counts as one against `max_columns`: usually a column of the user's table
width    how many features a model reads, besides the required
term     a small function of some columns, such as log1p(x). Its slot is its number
sum      a weighted sum of terms, which becomes a formula. Its score is its value on a row
output   the class that a sum speaks for, or the axis that it is
entry    one term's weight in one sum
cost     the loss, plus a ridge penalty, plus a price on each part, all in nats
work     multiply-adds, counted so that a budget is the same on every machine
length   how often the formulas of any one output name a column
path     models from small to large. The bold path has the best that evolution found, and the
         cautious path is from forward selection under a heavy ridge
"""
