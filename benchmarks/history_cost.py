"""The share of a fit's CPU time that `history_` takes, and whether it changes the model."""

import time
from unittest.mock import patch

import datasets

from handful import FormulaProjector, TeamClassifier
from handful.engine.run import Watch
from handful.model.file import to_bytes

CASES = {
    "SBB on mfeat": ("mfeat", TeamClassifier(None, search="classic")),
    "the same for 3,000": ("mfeat", TeamClassifier(None, search="classic", max_generations=3_000)),
    "the same for 300": ("mfeat", TeamClassifier(None, search="classic", max_generations=300)),
    "MOG3P on crabs, for 3": ("crabs", FormulaProjector(search="classic", max_generations=3)),
    "guided on wine": ("wine", TeamClassifier()),
}


def measured(estimator, X, y):
    record, spent = Watch.record, []

    def timed(*arguments):
        start = time.process_time()
        answer = record(*arguments)
        spent.append(time.process_time() - start)
        return answer

    with patch.object(Watch, "record", return_value=False):
        unwatched = to_bytes(estimator.fit(X, y).model_)
    with patch.object(Watch, "record", timed):
        start = time.process_time()
        estimator.fit(X, y)
    seconds = time.process_time() - start
    return sum(spent) / seconds, seconds, to_bytes(estimator.model_) == unwatched


if __name__ == "__main__":
    folder = datasets.parser(__doc__).parse_args().data
    TeamClassifier(search="classic", max_generations=1).fit(*datasets.load(folder, "mfeat")[:2])
    for title, (name, estimator) in CASES.items():
        X, y = datasets.load(folder, name)[:2]
        share, seconds, is_same = measured(estimator.set_params(random_state=0), X, y)
        print(f"{title}: {share:.1%} of {seconds:.1f} s; the same model: {is_same}", flush=True)
