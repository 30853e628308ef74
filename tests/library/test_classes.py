import subprocess
import sys
from pathlib import Path

import pytest

import cptool
from cptool.library.classes import class_for
from cptool.methods.registry import METHODS, method_class
from cptool.methods.settings import Settings


@pytest.mark.parametrize("name", METHODS)
def test_a_class_has_the_settings_of_its_method_with_their_defaults(name):
    public, method = class_for(name), method_class(name)
    assert getattr(cptool, method.__name__) is public
    used = {setting: getattr(Settings, setting) for setting in {*method.uses, "seed"}}
    used |= {"events": False} if name in ("bscp-plus", "bscp-fit") else {}
    used |= {"rank": None} if name in ("bscp-fit", "bscp-time-fit") else {}
    assert public().get_params() == used | {"log": False, "time": None, "missing": None}
    assert hasattr(public, "partial_fit") == bool(method(3, Settings(rank=2)).online)


def test_mypy_sees_the_parameters_and_the_methods(tmp_path):
    program = "import cptool; cptool.BSCPFit(rank=3).fit([], []); cptool.BSCPFit(rnak=3).fitt()"
    (tmp_path / "program.py").write_text(program)
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    found = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert '"rnak"' in found.stdout and '"fitt"' in found.stdout
    assert found.stdout.count("error:") == 2


def test_errors_name_parameters_and_not_options():
    with pytest.raises(cptool.CptoolError, match="leave out `log`,"):
        cptool.BSCPPlus(log=True).fit([(1, 2)], [-1])
