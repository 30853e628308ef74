"""Signals, terminals, memory limits and clusters."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

import cptool
from cptool.metrics.registry import METRICS
from tests.model.tables import ratings, sensors

COMMAND = [sys.executable, "-m", "cptool"]
NASTY = "\x1b[2J\x07\x9b\u202e"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings(300).to_csv("a.csv", index=False)
    return tmp_path


def wait_until(happened):
    deadline = time.monotonic() + 120
    while not (result := happened()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def is_clean(text):
    return not set(text) & set("\x1b\x07\x9b\u202e")


@pytest.mark.parametrize(
    ("line", "leftover", "number"),
    [
        ("predict m - --out answers.csv", ".*.part.*", signal.SIGTERM),
        ("fit - --save n", ".*.lock", signal.SIGHUP),
    ],
)
def test_a_run_that_is_told_to_stop_leaves_nothing(cli, folder, line, leftover, number):
    cli("stream", "a.csv", "--rank", 3, "--save", "m")
    with subprocess.Popen([*COMMAND, *line.split()], stdin=subprocess.PIPE) as run:
        run.stdin.write(Path("a.csv").read_bytes())
        run.stdin.flush()
        wait_until(lambda: list(folder.glob(leftover)))
        run.send_signal(number)
        assert run.wait(60) == 128 + number
    assert sorted(path.name for path in folder.iterdir()) == ["a.csv", "m"]


def test_a_stream_whose_terminal_closes_saves(folder):
    ours, theirs = pty.openpty()
    line = [*COMMAND, "stream", "-", "--rank", "3", "--save", "m", "--checkpoint-every", "0"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=theirs, stderr=theirs) as run:
        run.stdin.write(Path("a.csv").read_bytes())
        run.stdin.flush()
        wait_until(lambda: os.read(ours, 2**16) and Path("m.checkpoint").exists())
        os.close(ours), os.close(theirs)
        run.send_signal(signal.SIGHUP)
        assert run.wait(60) == 128 + signal.SIGHUP
    assert cptool.load("m").model_.entries == 300
    assert sorted(path.name for path in folder.iterdir()) == ["a.csv", "m"]


def test_workers_end_with_a_parent_that_is_killed(folder):
    script = """
import functools, os, time
from cptool.bench.workers import start_workers
def work():
    open(f"busy{os.getpid()}", "w").close()
    time.sleep(300)
with start_workers(2) as workers:
    list(workers.run(iter([work, work])))
"""
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as run:
        wait_until(lambda: len(list(folder.glob("busy*"))) == 2)
        children = psutil.Process(run.pid).children(recursive=True)
        run.kill()

    def has_ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_until(lambda: all(map(has_ended, children)))


def test_control_codes_in_names_are_spelled_out_but_kept_in_files(cli, monkeypatch, caplog):
    table = sensors(20).rename(columns={"station": f"st{NASTY}", "dust": f"du{NASTY}"})
    table[f"st{NASTY}"] += NASTY
    table.to_csv("air.csv", index=False)
    columns = ("--index", f"st{NASTY}", "--value", f"du{NASTY}", "--time", "time")
    outputs = ("--out", "filled.csv", "--figure", "f.svg", "--save", "m")
    assert cli("impute", "air.csv", *columns, "--method", "biases", *outputs).code == 0
    assert NASTY in Path("filled.csv").read_text()
    assert is_clean(Path("f.svg").read_text())
    ElementTree.parse("f.svg")
    for line in (["info", "m"], ["info", "air.csv"], ["predict", "m", "a.csv"], ["info", NASTY]):
        assert is_clean("".join(cli(*line)[1:]))
    for line in (["plot", "a", "\x1b[2J"], ["plot", "--\x1b[2J"]):
        assert is_clean(cli(*line).err)
    assert all(is_clean(record.getMessage()) for record in caplog.records)
    with pytest.raises(cptool.CptoolError) as refusal:
        cptool.load(NASTY)
    assert is_clean(str(refusal.value))

    Path("q.csv").write_text("".join(Path("air.csv").read_text().splitlines(True)[:2]))
    ours, theirs = pty.openpty()
    with os.fdopen(theirs, "w") as terminal, os.fdopen(ours, "rb", 0) as screen:
        for out in ([], ["--out", os.ttyname(theirs)]):
            with monkeypatch.context() as patch:
                patch.setattr(sys, "stdout", terminal)
                assert cli("predict", "m", "q.csv", *out).code == 0
            shown = screen.readline().decode() + screen.readline().decode()
            assert is_clean(shown)
            assert r"s0\x1b[2J" in shown


def test_letters_that_the_terminal_lacks_are_spelled_out():
    Path("b.csv").write_text("user,film,rating\nZoë,Up,4\n", encoding="utf-8")
    only_ascii = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert rb"Zo\xeb" in subprocess.check_output([*COMMAND, "info", "b.csv"], env=only_ascii)


@pytest.mark.parametrize("command", ["stream", "fit"])
def test_json_has_null_for_scores_that_do_not_apply(cli, command):
    result = json.loads(cli(command, "a.csv", "--rank", 3, "--json").out)
    assert {result[name] for name in ("test_entries", *METRICS)} == {None}


def test_running_out_of_memory_is_a_clear_error(cli, monkeypatch):
    def fail(*_, **__):
        raise MemoryError("Unable to allocate 9 GiB")

    monkeypatch.setattr("cptool.model.encoder.Encoder.encode", fail)
    outcome = cli("fit", "a.csv")
    assert outcome.code == 1
    assert "Error: out of memory (Unable to allocate 9 GiB); use a lower rank" in outcome.err
    with pytest.raises(cptool.CptoolError, match="out of memory"):
        cptool.BSCPPlus(rank=3).fit([(1, 2)], [3])


def test_a_cluster_without_this_cptool_is_named(cli, folder):
    distributed = pytest.importorskip("distributed")

    def pretend(origin):
        """Have this process find cptool there, or not at all."""
        import sys

        import cptool

        sys.modules["cptool"].__spec__.origin = origin
        return cptool.__name__

    (folder / "old").mkdir()
    (folder / "old" / "__init__.py").touch()
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, cluster.get_client() as client:
        for origin, cause in ((None, "has no"), (str(folder / "old/x.py"), "another version of")):
            client.run(pretend, origin)
            for line in ("fit a.csv", "bench --dataset a.csv --method biases"):
                outcome = cli(*line.split(), "--scheduler", cluster.scheduler_address)
                assert outcome.code == 1
                assert f"{cause} cptool; install this version" in outcome.err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_a_limit_on_address_space_lets_small_work_run_and_refuses_large():
    many = "".join(f"{number},{number},{number % 7}\n" for number in range(1_000_000))
    Path("many.csv").write_text(f"user,item,rating\n{many}")
    limited = ["sh", "-c", 'ulimit -v 1700000; exec "$@"', "sh", *COMMAND, "stream"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    small, large = (
        subprocess.run(
            [*limited, *line.split()], capture_output=True, text=True, env=environment, timeout=300
        )
        for line in ("a.csv --rank 3", "many.csv --rank 10")
    )
    assert (small.returncode, large.returncode) == (0, 1)
    assert "memory limit of 1.7 GB" in large.stderr.splitlines()[-1]


def test_a_scheduler_with_another_dask_is_named(cli, monkeypatch):
    def greet(*_, **__):
        raise TypeError("identity() got an unexpected keyword argument")

    monkeypatch.setattr(pytest.importorskip("distributed"), "Client", greet)
    assert "version of Python and Dask" in cli("fit", "a.csv", "--scheduler", "anywhere").err
