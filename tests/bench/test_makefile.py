"""The order of `make reproduce`, with a script that notes its arguments in place of cptool."""

import shutil
import subprocess
from pathlib import Path

import pytest

STAND_IN = """#!/bin/sh
echo "$@" >> {folder}/log
mkdir -p {folder}/results/stale
case "$*" in
  *fitrecord*) exit 1 ;;
  *--quadrature*) test ! -e {folder}/interrupt ;;
esac
"""


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_reproduce_starts_afresh_but_carries_on_after_an_interruption(tmp_path):
    (program := tmp_path / "bin" / "cptool").parent.mkdir()
    program.write_text(STAND_IN.format(folder=tmp_path))
    program.chmod(0o755)

    def reproduce():
        """Whether it set old runs aside, and whether it got as far as the figures."""
        (tmp_path / "log").write_text("")
        installed = [f"--old-file={tmp_path / stamp}" for stamp in (".base", ".torch")]
        places = (f"VENV={tmp_path}", f"RESULTS={tmp_path / 'results'}")
        subprocess.run(["make", "reproduce", *places, *installed], cwd=Path(__file__).parents[2])
        log = (tmp_path / "log").read_text()
        return "--afresh" in log, "\nplot " in log

    (tmp_path / "interrupt").touch()
    assert reproduce() == (True, False)
    (tmp_path / "interrupt").unlink()
    assert reproduce() == (False, True)
    assert reproduce() == (True, True)
