"""A read-only install and home folder, and no network.

An audit hook does the refusing, because file permissions do not bind root.
"""

import os
import subprocess
import sys

import numpy as np
import pytest

from handful.cli.app import main

LOCKED_DOWN = """
import errno, os, sys

out, sparing_the_compiler = sys.argv[-1], False

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        os._exit(77)
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event == "os.mkdir") and not isinstance(arguments[0], int):
        path = os.path.abspath(os.fsdecode(arguments[0]))
        if not (path.startswith(out) or (sparing_the_compiler and "__pycache__" in path)):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), path)

sys.addaudithook(refuse)
import numpy as np
from handful.papers.sbb.selection import rank

# One kernel stands for all in having nowhere to be cached.
rank(np.array([1.0, 2.0]), order := np.empty(2, np.int64))
assert order.tolist() == [1, 0] and rank.stats.cache_path is None
sparing_the_compiler = True
from handful.cli.app import main
main(sys.argv[1:])
"""


def test_a_new_process_that_can_write_only_its_result_fits_the_same_model(tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 3)).round(2)
    np.savez(tmp_path / "data.npz", X=X, y=X[:, 0] > X[:, 1])
    command = ["fit", str(tmp_path / "data.npz"), "--generations", "2", "--cv", "2", "--out"]
    here, there = tmp_path / "here", tmp_path / "there"
    there.mkdir()
    with pytest.raises(SystemExit, match="0"):
        main([*command, str(here)])
    home = {name: str(tmp_path / "home") for name in ("HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")}
    done = subprocess.run(
        [sys.executable, "-c", LOCKED_DOWN, *command, there],
        env=os.environ | home,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "cannot be resumed" in done.stderr
    for name in ("model.json", "tables/validation.predictions.csv"):
        assert (there / name).read_bytes() == (here / name).read_bytes()
