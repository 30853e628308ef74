import pytest

from cptool.kernels.compiler import source_digest


@pytest.mark.parametrize(
    "line",
    ["from cptool.kernels.simd.deep import step", "from cptool.kernels.simd import other, deep"],
)
def test_editing_a_helper_at_any_depth_recompiles_its_callers(line, tmp_path):
    folder = tmp_path / "cptool" / "kernels" / "simd"
    folder.mkdir(parents=True)
    (folder / "caller.py").write_text("from cptool.kernels.simd.middle import step\n")
    (folder / "middle.py").write_text(f"{line}\n")
    digests = set()
    for text in ("step = 1", "step = 2"):
        (folder / "deep.py").write_text(text)
        source_digest.cache_clear()
        digests.add(source_digest(folder / "caller.py", tmp_path))
    assert len(digests) == 2
