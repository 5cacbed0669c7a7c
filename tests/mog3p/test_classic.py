from collections import Counter
from dataclasses import fields
from random import Random

import numpy as np
import pytest
from mog3p.problems import blobs, problem_of, small

from handful import ClassicProjectionSettings, HandfulError
from handful.engine.run import Checkpoint
from handful.formula.operators import OPERATORS
from handful.papers.functions import LANGUAGE
from handful.papers.mog3p.jury import Jury
from handful.papers.mog3p.search import ClassicSearch
from handful.papers.mog3p.trees import Variation, depth, formulas_of, project

X, y = blobs()


def nested(tree):
    """A column's number, or (operator, operand, ...)."""
    stack = []
    for node in tree:
        arity = 0 if node >= 0 else OPERATORS[~node].arity
        stack.append((~node, *[stack.pop() for _ in range(arity)][::-1]) if arity else node)
    [root] = stack
    return root


def value(node, table):
    if isinstance(node, int):
        return table[:, node]
    return OPERATORS[node[0]](*(value(it, table) for it in node[1:]))


def leaf_depths(node):
    return [1] if isinstance(node, int) else [1 + d for it in node[1:] for d in leaf_depths(it)]


def variation_of(n_columns=6, max_columns=99, sources=None, **settings):
    sources = np.arange(n_columns) if sources is None else sources
    return Variation(ClassicProjectionSettings(**settings), sources, max_columns, Random(0))


def search_of(settings, table=X):
    return ClassicSearch(Jury(problem_of(table, y), settings, 0), settings, 2, 12, 0)


@pytest.mark.parametrize("functions", [ClassicProjectionSettings.functions, tuple(LANGUAGE)])
def test_trees_their_code_and_their_formulas_agree(functions):
    table = np.where(abs(X) < [0.2, 0.2, 0.2, 1, 1, 1], 0, X)  # some columns are kept sparse
    problem, rows = problem_of(table, y), np.arange(0, 60, 2)
    variation = variation_of(functions=functions, max_initial_depth=4)
    close = []
    for _ in range(200):
        trees = variation.create(3)
        expected = np.column_stack([value(nested(tree), table[rows]) for tree in trees])
        assert (
            expected == problem.evaluate(formulas_of(trees, problem, variation.functions), rows).T
        ).all()
        close.append(
            np.isclose(project(trees, problem, rows, variation.functions), expected, rtol=1e-9)
        )
    assert np.mean(close) > 0.999  # a last digit can fall on either side of a guard


def test_new_trees_are_ramped_half_and_half_however_wide_the_table():
    variation = variation_of(n_columns=100_000)
    trees = [variation.create(1)[0] for _ in range(1000)]
    depths = [leaf_depths(nested(tree)) for tree in trees]
    assert [depth(tree, variation.functions) for tree in trees] == [max(it) for it in depths]
    assert {max(it) for it in depths} == {2, 3, 4, 5, 6}
    assert 80 < sum(set(it) == {6} for it in depths) < 130
    assert sum(len(set(it)) > 1 for it in depths) > 200
    used = {OPERATORS[~node].spelling for tree in trees for node in tree if node < 0}
    assert used == {"+", "-", "*", "/", "min", "max", "^", "log"}


def test_crossover_exchanges_nodes_and_alters_one_axis():
    variation = variation_of()
    for _ in range(200):
        parents = variation.create(3), variation.create(3)
        children = variation.cross(*parents)
        assert Counter(sum(sum(children, ()), ())) == Counter(sum(sum(parents, ()), ()))
        for parent, child in zip(parents, children, strict=True):
            assert (Counter(parent) - Counter(child)).total() <= 1


def test_every_child_is_within_the_limits():
    sources = np.arange(900) // 3  # as for categories of three levels
    variation = variation_of(sources=sources, max_columns=4, max_depth=7)
    pool = [variation.create(2) for _ in range(20)]
    for _ in range(500):
        pool += variation.cross(*variation.generator.sample(pool, 2)) + variation.mutate(pool[-1])
    assert max(len({sources[n] for t in trees for n in t if n >= 0}) for trees in pool) == 4
    assert max(max(leaf_depths(nested(tree))) for trees in pool for tree in trees) == 7


def test_a_population_has_no_duplicates_even_where_few_trees_exist():
    search = search_of(small())
    search.advance(2)
    population = search.breed()
    assert len(set(population) - {it.genome for it in search.archive.members}) == 30
    cramped = search_of(small(max_depth=1, min_initial_depth=1, max_initial_depth=1), X[:, :2])
    cramped.advance(3)
    assert cramped.archive.front() == [((0,), (1,))]


def test_a_saved_search_holds_no_data_and_resumes_exactly():
    straight, first_half = search_of(small()), search_of(small())
    straight.advance(4)
    first_half.advance(2)
    checkpoints, resumed = {}, search_of(small())
    Checkpoint(checkpoints, first_half.jury.problem, None).save(first_half)
    assert b"Problem" not in checkpoints["search"]
    Checkpoint(checkpoints, resumed.jury.problem, None).restore(resumed)
    resumed.advance(1)
    resumed.advance(1)
    assert resumed.archive.members == straight.archive.members


CHANGES = {
    "judges": ["svm"],
    "fitness": "maximum",
    "index": "dunn",
    "folds": 4,
    "max_rows": 30,
    "objectives": ["classifiability", "size"],
    "population": 20,
    "archive": 6,
    "tournament": 5,
    "functions": ["+", "cos"],
    "min_initial_depth": 3,
    "max_initial_depth": 3,
    "mutation_depth": 1,
    "max_depth": 4,
    "p_crossover": 0.1,
    "p_internal": 0.1,
}


@pytest.mark.parametrize(
    "name", [field.name for field in fields(ClassicProjectionSettings) if field.type is not bool]
)
def test_every_setting_changes_the_search(name):
    usual = {"judges": ["naive_bayes", "c45"], "max_initial_depth": 4, "p_crossover": 0.7}
    searches = [search_of(small(**usual | change)) for change in ({}, {name: CHANGES[name]})]
    for search in searches:
        search.advance(3)
    assert searches[0].breed() != searches[1].breed()


@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.parametrize("bad", [-1, "x", []])
def test_a_bad_setting_is_named(name, bad):
    with pytest.raises(HandfulError, match=name):
        ClassicProjectionSettings(**{name: bad})


@pytest.mark.parametrize(
    "settings", [{"judges": ["j48"]}, {"judges": [object]}, {"functions": ["tan"]}]
)
def test_an_unknown_judge_or_function_is_refused(settings):
    with pytest.raises(HandfulError, match=r"Choose from|Give a judge"):
        ClassicProjectionSettings(**settings)
