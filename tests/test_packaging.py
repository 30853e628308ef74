"""Installed outside the checkout, with the dependencies of this environment and no network."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def from_wheel(source):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", source)
    return next(source.glob("dist/*.whl"))


def from_git(source):
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (("init",), ("add", "."), (*author, "commit", "--no-gpg-sign", "-m", "All")):
        run("git", *step, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [from_wheel, from_git])
def test_an_installed_copy_runs_bench_and_plot(package, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT / "cptool", source / "cptool", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "datasets.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    offline = ("--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check")
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, package(source))
    shutil.rmtree(source)

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = run(sys.executable, "-c", "import cptool; print(cptool.__file__)", **outside)
    assert Path(where.strip()).is_relative_to(site)
    assert (site / "cptool" / "py.typed").exists()
    grid = ("--dataset", "il2", "--method", "bscp1", "--repeats", 2)
    run(site / "bin" / "cptool", "bench", *grid, **outside)
    run(site / "bin" / "cptool", "plot", "results", **outside)
    assert (tmp_path / "results" / "runs.csv").read_text().count(",ok,") == 2
    assert "<img" in (tmp_path / "results" / "report.html").read_text()
