"""What the kernels assume of Numba's private parts."""

import ast
import runpy
from pathlib import Path

import numpy as np
import pytest

import handful

SOURCE = """
import numpy as np
from handful.engine.compile import kernel, lean_kernel

def swap(pair, turns):
    one, other = pair
    for _ in range(turns):
        one, other = other[1:], one
        one[0] += 1

def seven():
    return 7

@kernel
def weeks(n):
    return np.ones(n * seven())

@kernel
def ones(n):
    return weeks(n)

counting, lean, seven = kernel(swap), lean_kernel(swap), kernel(seven)
"""


@pytest.fixture
def load(tmp_path):
    """Each call defines the kernels anew, as a new process would."""
    (tmp_path / "kernels.py").write_text(SOURCE)
    return lambda: runpy.run_path(tmp_path / "kernels.py", run_name="__main__")


def test_a_lean_kernel_counts_no_references_and_gives_the_same_result(load):
    kernels = load()
    for name, counts in (("counting", True), ("lean", False)):
        pair = np.zeros(3), np.zeros(3)
        kernels[name](pair, 3)
        assert np.array(pair).tolist() == [[0, 1, 0], [0, 1, 1]]
        (code,) = kernels[name].inspect_llvm().values()
        assert ("@NRT_decref" in code) == counts


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", ["empty", "cut short", "zeroed in part"])
def test_a_damaged_cache_file_is_compiled_again_and_mended(load, suffix, damage):
    seven = load()["seven"]
    seven()
    for path in Path(seven.stats.cache_path).glob(f"*.{suffix}"):
        content = path.read_bytes()
        kept = len(content) // 4
        zeroed = content[:kept] + bytes(kept) + content[2 * kept :]
        path.write_bytes({"empty": b"", "cut short": content[:kept]}.get(damage, zeroed))
    for n_hits in (0, 1):
        seven = load()["seven"]
        assert seven() == 7
        assert seven.stats.cache_hits.total() == n_hits


def test_kernels_import_in_the_one_form_that_the_fingerprint_follows():
    """That is `from handful.module import name`, at the top. Any other would leave stale code."""
    root = Path(handful.__file__).parents[1]
    paths = {".".join(p.relative_to(root).with_suffix("").parts): p for p in root.rglob("*.py")}
    trees = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in paths.items()}
    compiled = {
        name
        for name, tree in trees.items()
        if any(getattr(node, "module", "") == "handful.engine.compile" for node in tree.body)
    }
    assert "handful.papers.sbb.search" in compiled
    for name in compiled:
        for node in ast.walk(trees[name]):
            if isinstance(node, ast.Import):
                assert not [alias for alias in node.names if alias.name.startswith("handful")], name
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, name
                assert not {f"{node.module}.{alias.name}" for alias in node.names} & compiled, name
                assert node.module not in compiled or node in trees[name].body, name


def test_only_the_kernel_that_python_calls_becomes_machine_code(load):
    for n_hits in (0, 1):
        kernels = load()
        assert kernels["ones"](2).tolist() == [1] * 14
        assert kernels["ones"].stats.cache_hits.total() == n_hits
        assert not kernels["seven"].signatures
        with pytest.raises(ValueError, match="negative dimensions"):
            kernels["ones"](-1)
    assert kernels["seven"]() == 7
