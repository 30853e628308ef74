import errno
import subprocess
import sys

import numpy as np
import pytest
from numba import config, types
from numba.core import caching

from cptool.kernels.compiler import build
from cptool.kernels.indices import shape_of


@pytest.fixture
def built(tmp_path, monkeypatch):
    """Builds a kernel, and says whether it came from the cache."""
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))

    def run():
        def double(number):
            return 2 * number

        kernel = build(double, types.int64)
        assert kernel(21) == 42
        return bool(kernel.stats.cache_hits)

    return run


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-40], lambda data: data[:99] + bytes(60) + data[159:]],
)
def test_a_damaged_cache_heals(built, tmp_path, suffix, damage):
    assert [built(), built()] == [False, True]
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [built(), built()] == [False, True]


def test_a_cache_that_cannot_be_written_is_done_without(built, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", full)
    assert [built(), built()] == [False, False]


def test_loading_a_kernel_does_not_import_the_compilers_libraries():
    program = (
        "import sys, numpy; from cptool.kernels.indices import shape_of;"
        "print(shape_of(numpy.array([[4, 1]], 'i')), 'numba.np.linalg' in sys.modules)"
    )
    shape_of(np.zeros((1, 2), np.int32))
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "(5, 2) False\n"
