"""The CPU time of a classic SBB generation, beside that of another version of Handful.

Each version runs in a process of its own. They take turns, so that both meet the same load.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import datasets

ROOT = Path(__file__).parents[1]
TURN = 500  # generations


def serve(folder, name, seed):
    """Run a turn for each line of input and print its seconds. At the end, digest the teams."""
    from handful import ClassicTeamSettings, TeamClassifier
    from handful.schema.table import Table

    try:
        from handful.papers.sbb.search import ClassicSearch
    except ModuleNotFoundError:
        from handful.sbb.classic.search import ClassicSearch  # its place in 0.1.0

    X, y, _, is_test = datasets.load(folder, name)
    problem = TeamClassifier()._problem(Table(X[~is_test]), y[~is_test], None, None)
    search = ClassicSearch(problem, ClassicTeamSettings(), problem.n_columns, seed)
    search.advance(1)  # compiles
    for _ in sys.stdin:
        start = time.process_time()
        search.advance(TURN)
        print(time.process_time() - start, flush=True)
    teams = [[(it.action, str(it.formula)) for it in team] for team in search.survivors()]
    print(hashlib.sha256(repr(teams).encode()).hexdigest())


def race(checkouts, folder, name, seed, n_turns):
    """Each checkout's seconds, and whether they end with the same formulas."""
    program = f"import sbb_speed; sbb_speed.serve({str(folder.resolve())!r}, {name!r}, {seed})"
    runners = [
        subprocess.Popen(
            [sys.executable, "-c", program],
            cwd=ROOT / "benchmarks",
            env=os.environ | {"PYTHONPATH": str(it / "src"), "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for it in checkouts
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
    checkouts, n_turns = [checkout_of(args.against, scratch), ROOT], -(-args.generations // TURN)
    print(f"{'':14}{'seed':>6}{'theirs, µs':>12}{'ours, µs':>12}{'ratio':>8}  same formulas")
    for name in args.sets:
        for seed in range(args.seeds):
            seconds, same = race(checkouts, args.data, name, seed, n_turns)
            theirs, ours = (1e6 * it / (n_turns * TURN) for it in seconds)
            print(f"{name:14}{seed:6}{theirs:12.0f}{ours:12.0f}{theirs / ours:8.2f}  {same}")


if __name__ == "__main__":
    parser = datasets.parser(__doc__)
    parser.add_argument("--against", required=True, help="another checkout, or a git revision")
    parser.add_argument("--sets", nargs="+", default=["mfeat", "bow_nips_mix", "imdb_bigrams"])
    parser.add_argument("--generations", type=int, default=30_000)
    parser.add_argument("--seeds", type=int, default=3)
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), folder)
