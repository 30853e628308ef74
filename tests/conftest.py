import gc
import os
from pathlib import Path
from typing import NamedTuple

import pytest

from cptool.cli.app import main

gc.set_threshold(300_000)  # as the program does; searching for garbage took a seventh of the time


@pytest.fixture(scope="session", autouse=True)
def data_dir(tmp_path_factory):
    """Keeps tests out of the user's cache folder."""
    folder = tmp_path_factory.mktemp("data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CPTOOL_DATA", str(folder))
        yield folder


@pytest.fixture(scope="session")
def mirror():
    if not os.environ.get("CPTOOL_MIRROR"):
        pytest.skip("needs the real data: set CPTOOL_MIRROR")
    return Path(os.environ["CPTOOL_MIRROR"]).resolve()


@pytest.fixture(scope="session")
def samples(mirror):
    if not (folder := mirror.parent / "samples").is_dir():
        pytest.skip("needs the sample files beside CPTOOL_MIRROR")
    return folder


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Runs a command in this process."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return run
