"""What reading leaves out of honest tables, or groups them by. It should be next to nothing."""

import time

import numpy as np
from datasets import load, parser
from scipy import sparse

import handful
from handful.io import assembly
from handful.io.options import ReadOptions
from handful.io.raw import Raw, Request

TABLES = {"crabs": "class", "penguins": "species", "wbc699": "class"}


def read_set(folder, name):
    """As a table with its names would be read, but without writing a file."""
    X, y, names, _ = load.__wrapped__(folder, name)
    extras, roles = {"the target": y}, {"target": "the target"}
    if name.startswith("surv_"):
        with np.load(folder / f"{name}.npz") as file:
            extras = {"the time": file["time"], "the event": file["event"].astype(int)}
        roles = {"time": "the time", "event": "the event"}
    extras = {column: cells.astype(str).astype(object) for column, cells in extras.items()}
    raw = Raw(sparse.csr_array(X) if sparse.issparse(X) else X, names, extras=extras)
    return assembly.for_fitting(raw, Request(ReadOptions(**roles)), name)


def main():
    folder = parser(__doc__).parse_args().data
    names, n_alarms = [*sorted(path.stem for path in folder.glob("*.npz")), *TABLES], 0
    for at, name in enumerate(names):
        start = time.process_time()
        try:
            if at < len(names) - len(TABLES):
                data = read_set(folder, name)
            else:
                data = handful.read(folder / "tables" / f"{name}.csv", target=TABLES[name])
            alarms = [data.left_out, data.group_name, data.blocked_by]
        except handful.HandfulError as error:
            alarms = [error]
        n_alarms += any(alarms)
        print(f"{name:28}{time.process_time() - start:5.1f} s ", *filter(None, alarms), flush=True)
    print(f"{n_alarms} of {len(names)} sets raise an alarm.")


if __name__ == "__main__":
    main()
