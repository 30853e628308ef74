"""Each command as a whole process, beside a program that only starts and reads the same files."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import CPTOOL, Bench, Row, best_process
from benchmarks.inputs import Input, with_time
from benchmarks.sweep.cases import SWEEPS, Case, fixed_work, sizes
from cptool.data.arrays import to_arrow
from cptool.data.columns import Schema
from cptool.data.rows import Rows
from cptool.data.writing.entry_list import write_entry_list
from cptool.methods.registry import METHODS, method_class

FLOOR = "importing numba and reading the files"
READ = """
import sys, numba, numpy, pyarrow.parquet
for name in sys.argv[1:]:
    if name.endswith(".npz"):
        dict(numpy.load(name))
    elif name.endswith(".parquet"):
        for batch in pyarrow.parquet.ParquetFile(name).iter_batches(): pass
    else:
        open(name).read()
"""


def run_command(case: Case, reads: list[Path], entries: int | None, *words: object) -> Row:
    ours = best_process(*CPTOOL, *case.what.split(), *words, tries=2, patience=1)
    floor = best_process(sys.executable, "-c", READ, *reads, tries=1)
    row = case.row(entries, ours.seconds, FLOOR, floor.seconds)
    return row | {"note": f"peak {ours.megabytes:,.0f} MB"}


def commands(bench: Bench) -> Iterator[Row]:
    for data in sizes(bench):
        yield from _every_command(bench.scratch, data)
    small = sizes(bench)[0]
    yield from _every_method(bench.scratch, small)
    yield Case("download", "", small).skipped("its time is the network's")


def _every_command(scratch: Path, data: Input) -> Iterator[Row]:
    table, model, out = data.parquet(scratch), scratch / "model.npz", scratch / "out.parquet"
    new, runs = scratch / "new.csv", scratch / f"runs-{data.name}"
    new.write_text("a,b,c,value\n" + "".join(f"new{n // 10},{n % 10},0,1\n" for n in range(1000)))
    features = scratch / "features.csv"
    features.write_text("b,kind\n" + "".join(f"{n},k{n % 20}\n" for n in range(data.shape[1])))
    grid = ("--method", "bscp-plus", "--rank", 10, "--repeats", 1, "--afresh", "--out", runs)
    sweeps, saving, count = ("--sweeps", SWEEPS), ("--save", scratch / "other.npz"), data.count
    plans = {  # the method, the files that it reads, the entries in them, and its arguments
        "info": ("", [table], count, table),
        "prepare": ("", [table], count, table, "--out", out),
        "stream": ("bscp-plus", [table], count, table, "--save", model),
        "fit": ("bscp-fit", [table], count, table, *sweeps, *saving),
        "stream --events": ("bscp-plus", [table], count, table, *saving),
        "fit --events": ("bscp-fit", [table], count, table, *saving),
        "fit --no-biases": ("bscp-fit", [table], count, table, *sweeps, *saving),
        "fit --features": ("bscp-fit", [table, features], count, features, *sweeps, table, *saving),
        "impute": ("bscp-fit", [table], count, table, *sweeps, "--out", out),
        "predict": ("bscp-plus", [model, table], count, model, table, "--out", out),
        "recommend": ("bscp-plus", [model], None, model, "b", "a=0"),
        "similar": ("bscp-plus", [model], None, model, "b=0"),
        "forget": ("bscp-plus", [model], None, model, "a=0", "--save", scratch / "less.npz"),
        "fold-in": ("bscp-plus", [model, new], 1000, model, new, "--mode", "a", *saving),
        "explain": ("bscp-plus", [model], None, model, "a=0", "b=0", "c=0"),
        "export": ("bscp-plus", [model], None, model, "--out", scratch / "export"),
        "bench": ("bscp-plus", [table], count, "--dataset", table, *grid),
        "plot": ("", [runs / "runs.csv"], None, runs),
    }
    for command, (method, *plan) in plans.items():
        yield run_command(Case(command, method, data), *plan)


def _every_method(scratch: Path, data: Input) -> Iterator[Row]:
    entries, model = with_time(data.entries(), 20), scratch / "model.npz"
    rows = Rows([to_arrow(index.copy()) for index in entries.index.T], entries.value, entries.time)
    schema = Schema(data.modes[:-1], time=("time",))
    write_entry_list([rows], schema, table := scratch / "timed.parquet")
    write_entry_list([rows[-100:]], schema, queries := scratch / "queries.parquet")
    for name in METHODS:
        options = [f"--{option}={value}" for option, value in fixed_work(name).items()]
        command = "stream" if method_class(name).one_pass else "fit"
        words = (table, "--method", name, *options, "--save", model)
        yield run_command(Case(command, name, data), [table], len(rows), *words)
        yield run_command(Case("predict", name, data), [model, queries], 100, model, queries)
