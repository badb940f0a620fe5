"""The cache of compiled kernels only saves time."""

import runpy
import sys

import numba
import pytest

SOURCE = "from forestql.kernels.compiler import kernel\n\n@kernel\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Gives the kernel anew each time, as a new process would have it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setitem(sys.modules, "doubling", sys)  # numba imports a cached function's module by name.
    (tmp_path / "doubling.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "doubling.py"), run_name="doubling")["double"]


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_damaged_cache_file_is_replaced(load, tmp_path, ending, share):
    assert load()(2) == 4
    [path] = tmp_path.glob(f"__pycache__/*.{ending}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert load()(3) == 6
    assert (again := load())(4) == 8
    assert again.stats.cache_hits


def test_kernels_run_with_no_folder_to_write_to(load, tmp_path, monkeypatch):
    (blocked := tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(blocked))
    assert (double := load())(2) == 4
    assert double.stats.cache_path is None
