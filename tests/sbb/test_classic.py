from dataclasses import fields

import numpy as np
import pytest
from plain import UNARY, apply
from scipy import sparse

from handful import ClassicTeamSettings, HandfulError, TeamClassifier
from handful.formula.operators import Op
from handful.model.file import to_bytes
from handful.papers.sbb import programs as genome
from handful.papers.sbb.search import ClassicSearch, count_columns
from handful.papers.sbb.streams import new_stream
from handful.schema.table import Table

generator = np.random.default_rng(0)
X = (generator.normal(size=(150, 70)) * (generator.random((150, 70)) < 0.6)).round(2)
y = X[:, :3].argmax(axis=1)
PROBLEM = TeamClassifier()._problem(Table(sparse.csr_array(X)), y, None, None)
ROWS = np.arange(90, dtype=np.int32)


def interpret(instructions, row, nudge=1.0):
    """Every instruction, introns too, on eight registers."""
    registers = [0.0] * 8
    for mode, opcode, destination, source in instructions.tolist():
        op, operand = Op(opcode), row[source % len(row)] if mode else registers[source % 8]
        if op in UNARY:
            registers[destination] = apply(op, operand, None) * (nudge if operand else 1)
        else:
            registers[destination] = apply(op, registers[destination], operand)
    return registers[0]


def assert_bids_of(programs, learner, rows, *found):
    """Except on rows where the last digit of exp, log or cos would change the answer."""
    instructions = programs.instructions[learner, : programs.lengths[learner]]
    expected, *nudged = (
        np.array([interpret(instructions, row, nudge) for row in X[rows].tolist()])
        for nudge in (1, 1 + 1e-14, 1 - 1e-14)
    )
    steady = np.isclose(nudged, expected, rtol=1e-9, atol=0).all(axis=0)
    for bids in found:
        np.testing.assert_allclose(bids[steady], expected[steady], rtol=1e-8, atol=1e-12)
    return steady.mean()


def test_compiled_and_frozen_programs_bid_as_a_plain_interpreter_does():
    programs, stream, checked = genome.new_programs(1, 70, ClassicTeamSettings()), new_stream(0), []
    for _ in range(100):
        genome.create(programs, 0, stream)
        genome.vary(programs, 0, 15, stream)
        genome.translate(programs, 0)
        genome.bid(programs, 0, PROBLEM.store, ROWS[:40], bids := np.empty(40))
        frozen = PROBLEM.evaluate([genome.formula_of(programs, 0, PROBLEM.leaf)], ROWS[:40])[0]
        checked.append(assert_bids_of(programs, 0, ROWS[:40], bids, frozen))
    assert np.mean(checked) > 0.9


def test_introns_are_the_instructions_that_cannot_reach_register_0():
    programs = genome.new_programs(1, 70, ClassicTeamSettings())
    listing = [
        (1, Op.ADD, 1, 5),
        (1, Op.EXP, 1, 6),
        (1, Op.ADD, 2, 7),
        (0, Op.SUB, 0, 9),
        (1, Op.MUL, 1, 3),
    ]
    programs.instructions[0, :5], programs.lengths[0] = listing, 5
    assert programs.effective[: genome.find_effective(programs, 0)].tolist() == [3, 1]


@pytest.mark.parametrize("seed", range(10))
def test_each_mutation_makes_its_one_change(seed):
    programs = genome.new_programs(1, 70, ClassicTeamSettings())
    before = [[at % 2, at % 8, at % 5, at] for at in range(12)]

    def mutated(kind):
        programs.instructions[0, :12], programs.lengths[0] = before, 12
        assert genome.vary(programs, 0, kind, new_stream(seed))
        return programs.instructions[0, : programs.lengths[0]].tolist()

    def shortenings(listing):
        return [listing[:at] + listing[at + 1 :] for at in range(len(listing))]

    assert mutated(genome.DELETE) in shortenings(before)
    assert before in shortenings(mutated(genome.INSERT))
    assert np.bitwise_count(np.array(mutated(genome.FLIP)) ^ before).sum() == 1
    swapped = mutated(genome.SWAP)
    assert sorted(swapped) == sorted(before)
    assert sum(a != b for a, b in zip(swapped, before, strict=True)) == 2


def test_populations_and_cached_bids_stay_true_however_a_run_is_sliced():
    settings = ClassicTeamSettings(max_team_size=5, teams=31)
    whole, sliced = (ClassicSearch(PROBLEM, settings, 12, 0) for _ in "ab")
    whole.advance(200)
    for length in (1, 7, 192):
        sliced.advance(length)
    assert whole.survivors() == sliced.survivors()
    points, kept, teams, learners, _, _ = whole.population
    held = [teams.members[at, : teams.sizes[at]].tolist() for at in range(teams.kept)]
    assert all(2 <= len(set(team)) == len(team) <= 5 for team in held)
    assert max(map(count_columns, whole.survivors())) <= 12
    assert set().union(*held) == set(learners.numbers[: learners.living[0]])
    assert set(points.rows[:kept]) == set(np.flatnonzero(points.taken))
    for learner in set().union(*held):
        assert_bids_of(
            learners.programs, learner, points.rows[:kept], learners.bids[learner, :kept]
        )


def test_a_column_cache_that_overflows_changes_nothing(monkeypatch):
    roomy = ClassicSearch(PROBLEM, ClassicTeamSettings(max_instructions=12), 70, 0)
    monkeypatch.setattr("handful.papers.sbb.learners._CAPACITY", 26)
    cramped = ClassicSearch(PROBLEM, ClassicTeamSettings(max_instructions=12), 70, 0)
    for search in (roomy, cramped):
        search.advance(100)
    assert roomy.survivors() == cramped.survivors()


def classic(generations=60, **settings):
    estimator = TeamClassifier(search="classic", max_generations=generations, random_state=0)
    return estimator.set_params(settings=ClassicTeamSettings(**settings))


def test_it_learns_and_its_champion_is_the_best_survivor_without_idle_members():
    fitted = classic(1500).fit(X[:100, :5], y[:100])
    assert fitted.score(X[100:, :5], y[100:]) > 0.8
    assert all(bid.share > 0 for bid in fitted.model_.bids)
    scores = [team.score for team in fitted.front_]
    assert scores == sorted(set(scores))
    assert fitted.model_.score == scores[-1]


NUMBERS = [field for field in fields(ClassicTeamSettings) if field.type in (int, float)]


@pytest.mark.parametrize("setting", NUMBERS, ids=lambda field: field.name)
def test_every_setting_changes_the_model(setting):
    changed = classic(**{setting.name: 0.5 if setting.type is float else 7}).fit(X, y)
    assert to_bytes(changed.model_) != to_bytes(classic().fit(X, y).model_)


def test_rates_of_zero_end():
    still = {it.name: 0 for it in fields(ClassicTeamSettings) if it.name.startswith("p_")}
    assert classic(5, **still).fit(X, y).n_generations_ == 5


@pytest.mark.parametrize("bad", [{"teams": 2}, {"team_gap": 1}, {"p_flip_bit": 2}, {"points": 2.5}])
def test_a_bad_setting_is_named(bad):
    with pytest.raises(HandfulError, match=next(iter(bad))):
        ClassicTeamSettings(**bad)
