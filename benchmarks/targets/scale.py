"""Whole processes on large files."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import CPTOOL, Bench, Row, best_process, process
from benchmarks.inputs import Input
from benchmarks.peers.one_pass import VW_OPTIONS, VowpalWabbit, write_vw
from benchmarks.targets.goal import MEGABYTES, RATE, SECONDS, goal
from cptool.methods.settings import Settings

VW = (sys.executable, "-m", "vowpalwabbit", *VW_OPTIONS)
SHAPE = (80_000, 20_000)


def _repeated(block: Path, times: int, header: bytes = b"") -> Path:
    path = block.with_name(f"long-{block.name}")
    with path.open("wb") as file:
        file.write(header)
        for _ in range(times):
            with block.open("rb") as lines:
                shutil.copyfileobj(lines, file)
    return path


def text_files(bench: Bench) -> Iterator[Row]:
    """Longer files repeat one block of rows, which costs a reader just as much as new ones."""
    block = Input("text", SHAPE, bench.scale(5_000_000, 100_000)).entries()
    csv, model = bench.scratch / "block.csv", bench.scratch / "text.npz"
    table = ("id" + pd.DataFrame(block.index).astype(str)).assign(value=block.value.round(4))
    table.to_csv(csv, header=False, index=False)
    short, medium, long = (
        best_process(*CPTOOL, "stream", _repeated(csv, times, b"a,b,value\n"), "--save", model)
        for times in (1, 2, 10)
    )
    lines = write_vw(block, block.value.round(4), bench.scratch / "block.vw", prefix="id")
    options = (*VowpalWabbit(2, Settings(10)).options(), "-f", bench.scratch / "text.vw")
    vw = process(*VW, "-d", _repeated(lines, 2), *options)
    case = f"stream {2 * len(block):,} CSV rows with text ids to a saved model"
    yield goal(case, SECONDS, medium.seconds, "Vowpal Wabbit", vw.seconds, most=1 / 3)
    case, peer = f"stream {10 * len(block):,} CSV rows", f"{len(block):,} rows"
    yield goal(case, MEGABYTES, long.megabytes, peer, short.megabytes, most=1.2)


def _large(bench: Bench) -> Input:
    return Input("large", SHAPE, bench.scale(50_000_000, 500_000))


def stream_parquet(bench: Bench) -> Iterator[Row]:
    data = _large(bench)
    run = best_process(*CPTOOL, "stream", data.parquet(bench.scratch), "--json")
    case = f"stream {data.count:,} prepared entries, whole process"
    yield goal(case, SECONDS, run.seconds, "its kernel", run.facts["seconds"], most=1.5)


def fit_memory(bench: Bench) -> Iterator[Row]:
    model, usual = bench.scratch / "large.npz", _large(bench)
    for data in (usual, Input("many", bench.scale((900_000, 100_000), SHAPE), usual.count, skew=2)):
        words = (*CPTOOL, "fit", data.parquet(bench.scratch), "--sweeps", 1, "--save", model)
        peak, limit = best_process(*words, tries=1).megabytes, 1000 + model.stat().st_size / 1e6
        case = f"fit {data.count:,} entries over {sum(data.shape):,} nodes, one sweep"
        yield goal(case, MEGABYTES, peak, "1 GB and the saved state", limit, most=1)


def two_cores(bench: Bench) -> Iterator[Row]:
    data = Input("cores", (6_000, 4_000), bench.scale(5_000_000, 200_000))
    words = (*CPTOOL, "fit", data.parquet(bench.scratch), "--sweeps", 10, "--json", "--threads")
    one, two = (best_process(*words, threads).facts["entries_per_second"] for threads in (1, 2))
    case = f"fit {data.count:,} entries, 10 sweeps, two threads"
    yield goal(case, RATE, two, "one thread", one, least=1.7)


def ten_times_the_size(bench: Bench) -> Iterator[Row]:
    """Ten times the entries, and the ids of the first mode. A fit's sweeps are fixed at five."""
    count, runs = bench.scale(500_000, 20_000), {}
    for times in (1, 10):
        data = Input(f"times-{times}", (times * count // 100, 2_000), times * count, skew=1)
        table, model = data.parquet(bench.scratch), bench.scratch / f"{data.name}.npz"
        out = "--out", bench.scratch / "out.parquet"
        for name, words in {
            "stream": (table, "--save", model),
            "fit --events": (table, "--save", model),
            "fit": (table, "--sweeps", 5, "--save", model),
            "predict": (model, table, *out),
            "recommend": (model, "b", "--each", "a", "--exclude", table, *out),
        }.items():
            runs.setdefault(name, []).append(best_process(*CPTOOL, *name.split(), *words, tries=1))
    for name, (small, large) in runs.items():
        case, peer = f"{name}, {10 * count:,} entries", f"{count:,} entries"
        yield goal(case, SECONDS, large.seconds, peer, small.seconds, most=10)
        yield goal(case, MEGABYTES, large.megabytes, peer, small.megabytes, most=10)


CASES = (text_files, stream_parquet, fit_memory, two_cores, ten_times_the_size)
