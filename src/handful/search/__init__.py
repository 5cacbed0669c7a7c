"""The guided search: an evolutionary search over sparse, penalised sums of small terms.

A loss tells it its job, and a table of terms its vocabulary. Read it from `search.py`.

Its words:

points   the rows that one search works on: all the training rows, or a sample
column   a stored column of numbers. Each level of a category is one
source   what counts as one against `max_columns`: usually a column of the user's table
width    how many sources a model reads, besides the required
term     a small function of one or two columns, such as log1p(x). Its slot is its number
sum      a weighted sum of terms, which becomes a formula. In a team it is called a bid
role     the class that a sum speaks for, or the axis that it is
entry    one term's weight in one sum
cost     the loss, plus a ridge penalty, plus a price on each part, all in nats
work     multiply-adds, counted so that a budget is the same on every machine
path     models from narrow to wide. The evolved path has the elites, and the steady path is
         selected under heavy shrinkage
"""
