"""Runs of `stream` in processes of their own, which are signalled and killed."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

import pytest

from cptool.model.storage import load_model
from tests.model.tables import ratings

OPTIONS = ["--method", "bscp2", "--rank", "3"]
COMMAND = [sys.executable, "-m", "cptool", "stream"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    ratings().to_csv("all.csv", index=False)
    cli("stream", "all.csv", *OPTIONS, "--save", "whole")
    return tmp_path


@contextmanager
def waiting_on_a_pipe(folder, entries=1000):
    """A run that has learned from the first entries of all.csv, and waits for more."""
    line = [*COMMAND, "-", *OPTIONS, "--save", "m", "--checkpoint-every", "0", "--json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    heed_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # even under nohup
    with subprocess.Popen(line, text=True, preexec_fn=heed_hangups, **pipes) as run:
        try:
            run.stdin.writelines((folder / "all.csv").read_text().splitlines(True)[: entries + 1])
            run.stdin.flush()
            checkpoint, deadline = folder / "m.checkpoint", time.monotonic() + 120
            while not (checkpoint.exists() and load_model(checkpoint).entries == entries):
                assert run.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.05)
            yield run
        finally:
            run.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_and_says_how_many_entries_are_in(cli, folder, number):
    with waiting_on_a_pipe(folder) as run:
        run.send_signal(number)
        assert run.wait(60) == 128 + number
        assert "Stopped with 1,000 entries" in run.stderr.read()
        assert json.load(run.stdout)["entries"] == 1000
    assert not (folder / "m.checkpoint").exists()
    cli("stream", "all.csv", "--resume", "m", "--save", "m")
    assert (folder / "m").read_bytes() == (folder / "whole").read_bytes()


def test_after_kill_the_file_carries_on_from_the_checkpoint(cli, folder):
    with waiting_on_a_pipe(folder):
        assert "another run" in cli("stream", "all.csv", "--save", "m").err
    assert not (folder / "m").exists()
    (folder / ".m.0123abcd.part.checkpoint").touch()  # as if it had been writing one
    assert cli("stream", "all.csv", "--resume", "m", "--save", "m").code == 0
    assert (folder / "m").read_bytes() == (folder / "whole").read_bytes()
    assert sorted(path.name for path in folder.iterdir()) == ["all.csv", "m", "whole"]


def test_any_process_writes_the_same_bytes(cli, folder, monkeypatch):
    cli("stream", "all.csv", "--save", "here")
    monkeypatch.setenv("PYTHONHASHSEED", "17")
    subprocess.run([*COMMAND, "all.csv", "--save", "there"], check=True)
    assert (folder / "here").read_bytes() == (folder / "there").read_bytes()
