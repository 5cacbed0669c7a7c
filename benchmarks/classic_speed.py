"""The CPU time of a generation of SBB or MOG3P, beside that of another version of Handful.

Each version runs in a process of its own. They take turns, so that both meet the same load.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import datasets

ROOT = Path(__file__).parents[1]
TURNS = {"sbb": 500, "mog3p": 1}  # in generations
GENERATIONS = {"sbb": 30_000, "mog3p": 100}


def named(name, *modules):
    """From the first of these modules that this version of Handful has."""
    for module in modules[:-1]:
        with suppress(ModuleNotFoundError):
            return getattr(import_module(f"handful.{module}"), name)
    return getattr(import_module(f"handful.{modules[-1]}"), name)


def new_search(paper, X, y, seed):
    import handful

    table = named("Table", "schema.table", "formula.table")(X)
    search = named("ClassicSearch", f"papers.{paper}.search", f"{paper}.search")
    if paper == "sbb":
        problem = handful.TeamClassifier()._problem(table, y, None, None)
        return search(problem, handful.ClassicTeamSettings(), problem.n_columns, seed)
    projector, settings = (
        handful.FormulaProjector(search="classic"),
        handful.ClassicProjectionSettings(),
    )
    problem = projector._problem(table, y, None, None)
    jury = named("Jury", "papers.mog3p.jury", "mog3p.jury")(problem, settings, seed)
    return search(jury, settings, 2, projector.max_columns, seed)


def serve(paper, folder, name, seed):
    """Run a turn for each line of input and print its seconds. At the end, digest the survivors."""
    X, y, _, is_test = datasets.load(folder, name)
    if paper == "sbb":  # MOG3P's paper has no fixed test rows
        X, y = X[~is_test], y[~is_test]
    new_search(paper, X, y, seed).advance(1)  # compiles
    search = new_search(paper, X, y, seed)
    for _ in sys.stdin:
        start = time.process_time()
        search.advance(TURNS[paper])
        print(time.process_time() - start, flush=True)
    if paper == "sbb":
        survivors = [[member[:2] for member in team] for team in search.survivors()]
    else:
        survivors = [member.genome for member in search.archive.members]
    print(hashlib.sha256(repr(survivors).encode()).hexdigest())


def race(checkouts, paper, folder, name, seed, n_turns):
    """Each checkout's seconds, and whether they end with the same formulas."""
    arguments = paper, str(folder.resolve()), name, seed
    program = f"import classic_speed; classic_speed.serve{arguments}"
    runners = [
        subprocess.Popen(
            [sys.executable, "-c", program],
            cwd=ROOT / "benchmarks",
            env=os.environ | {"PYTHONPATH": str(checkout / "src"), "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for checkout in checkouts
    ]
    seconds = [0.0] * len(runners)
    for _ in range(n_turns):
        for at, runner in enumerate(runners):
            print(file=runner.stdin, flush=True)
            seconds[at] += float(runner.stdout.readline())
    return seconds, len({runner.communicate()[0] for runner in runners}) == 1


def checkout_of(version, scratch):
    if Path(version, "src").is_dir():
        return Path(version).resolve()
    archive = subprocess.check_output(["git", "archive", version, "src"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
    return Path(scratch)


def main(args, scratch):
    checkouts, turn = [checkout_of(args.against, scratch), ROOT], TURNS[args.paper]
    n_turns = -(-(args.generations or GENERATIONS[args.paper]) // turn)
    print(f"{'':14}{'seed':>6}{'theirs, µs':>12}{'ours, µs':>12}{'ratio':>8}  same formulas")
    for name in args.sets:
        for seed in range(args.seeds):
            seconds, same = race(checkouts, args.paper, args.data, name, seed, n_turns)
            theirs, ours = (1e6 * total / (n_turns * turn) for total in seconds)
            print(f"{name:14}{seed:6}{theirs:12.0f}{ours:12.0f}{theirs / ours:8.2f}  {same}")


if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument("--against", required=True, help="another checkout, or a git revision")
    parser.add_argument("--paper", choices=TURNS, default="sbb")
    parser.add_argument("--sets", nargs="+", default=["mfeat", "bow_nips_mix", "imdb_bigrams"])
    parser.add_argument("--generations", type=int, help="by default, the paper's")
    parser.add_argument("--seeds", type=int, default=3)
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), folder)
