"""How fast the methods learn."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from benchmarks.harness import (
    CPTOOL,
    Bench,
    Row,
    best_seconds,
    libmf_epoch,
    process,
    quickest,
    trained,
)
from benchmarks.inputs import Input
from benchmarks.peers import LIBMF, MyFM, TensorLy, VowpalWabbit
from benchmarks.targets.goal import RATE, RMSE, SECONDS, goal
from cptool.bench.datasets import Problem
from cptool.data.writing.entry_list import write_entry_list
from cptool.entries import Entries
from cptool.methods.registry import method_class
from cptool.methods.settings import Settings
from cptool.model.learner import Learner
from tests.twins import bass, bass_adf, post

FILMS = "movielens-1m"


def _on_films(bench: Bench, command: str, *options: object, tries: int = 3) -> Row:
    """What the quickest of a few runs of a command reports on bench's first split."""
    train, test = bench.scratch / "train.parquet", bench.scratch / "test.parquet"
    if not train.exists():
        splits = bench.splits(FILMS)
        write_entry_list([splits.train], splits.dataset.schema, train)
        write_entry_list([splits.test], splits.dataset.schema, test)
    words = (*CPTOOL, command, train, "--test", test, "--json", *options)
    return min((process(*words).facts for _ in range(tries)), key=lambda facts: facts["seconds"])


def _vw_rate(problem: Problem, rank: int, tries: int = 5) -> float:
    # Its time varies twofold from run to run, and a peer counts at its best.
    return len(problem.train) / quickest(tries, VowpalWabbit, problem, rank).seconds


def _command_rate(bench: Bench, data: Input, method: str, rank: int) -> float:
    """What the quickest of three runs of `stream` reports, while its other thread reads."""
    words = ("stream", data.parquet(bench.scratch), "--method", method, "--rank", rank, "--json")
    return max(process(*CPTOOL, *words).facts["entries_per_second"] for _ in range(3))


def paper_methods(bench: Bench) -> Iterator[Row]:
    problem, case = bench.problem(FILMS), "{}, MovieLens, rank 8, one thread".format
    one, two = (
        len(problem.train) / quickest(5, it, problem, 8).seconds for it in ("bscp1", "bscp2")
    )
    epoch = len(problem.train) / libmf_epoch(problem, 8)
    yield goal(case("bscp1"), RATE, one, "LIBMF, a further epoch", epoch, least=2)
    vw = _vw_rate(problem, 8)
    yield goal(case("bscp2"), RATE, two, "Vowpal Wabbit", vw, least=5, note="five nodes")


def one_pass(bench: Bench) -> Iterator[Row]:
    problem, peer = bench.problem(FILMS), "LIBMF, 20 epochs"
    case = "bscp-plus, MovieLens, rank 10, one thread"
    ours, libmf = quickest(5, "bscp-plus", problem, 10), quickest(3, LIBMF, problem, 10)
    rate = len(problem.train) / ours.seconds
    yield goal(case, RATE, rate, "Vowpal Wabbit", _vw_rate(problem, 10), least=10)
    yield goal(case, RMSE, ours.rmse(problem), peer, libmf.rmse(problem), most=1)
    yield goal(case, SECONDS, ours.seconds, peer, libmf.seconds, most=1 / 5)


def long_streams(bench: Bench) -> Iterator[Row]:
    """Through the command, on so many entries that neither start-up nor noise decides."""
    data = Input("long", (6_000, 4_000), bench.scale(20_000_000, 200_000))
    entries, case = data.entries(), f"{{}}, {data.count:,} entries, in the command".format
    problem = Problem(entries, entries[:0], None, False)
    ours, epoch = _command_rate(bench, data, "bscp1", 8), data.count / libmf_epoch(problem, 8)
    yield goal(case("bscp1, rank 8"), RATE, ours, "LIBMF, a further epoch", epoch, least=2)
    few = _command_rate(bench, data, "bscp-plus", 10)
    vw = _vw_rate(replace(problem, train=entries[: data.count // 10]), 10)
    note = "Vowpal Wabbit reads the first tenth"
    yield goal(case("bscp-plus, rank 10"), RATE, few, "Vowpal Wabbit", vw, least=10, note=note)
    data = Input("long-and-wide", (data.count // 40,) * 2, data.count)
    many, name = (
        _command_rate(bench, data, "bscp-plus", 10),
        f"bscp-plus, {sum(data.shape):,} nodes",
    )
    yield goal(case(name), RATE, many, "10,000 nodes", few, least=1 / 3)


def at_myfm_error(bench: Bench) -> Iterator[Row]:
    problem = bench.problem(FILMS)
    myfm = trained(MyFM, problem, 10)
    error = myfm.rmse(problem)
    for sweeps in (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 30, 200):
        ours = _on_films(bench, "fit", "--threads", 1, "--sweeps", sweeps, tries=1)
        if ours["rmse"] <= error:
            break
    case, note = "bscp-fit, MovieLens, rank 10", f"with --sweeps {sweeps}"
    yield goal(case, RMSE, ours["rmse"], "myFM, 100 sweeps", error, most=1, note=note)
    yield goal(case, SECONDS, ours["seconds"], "myFM", myfm.seconds, most=1 / 20, note=note)


def against_tensorly(bench: Bench) -> Iterator[Row]:
    case, problem = "cp-als, Beijing-15k, rank 3", bench.problem("beijing-15k")
    ours = quickest(3, "cp-als", problem, 3)
    theirs = trained(TensorLy, problem, 3, sweeps=bench.scale(300, 10))
    peer = "tensorly's masked parafac"
    yield goal(case, RMSE, ours.rmse(problem), peer, theirs.rmse(problem), most=1)
    yield goal(case, SECONDS, ours.seconds, peer, theirs.seconds, most=1 / 20)


def learning_rate(method: str, entries: Entries, rank: int = 10, **more: int) -> float:
    """Entries a second of a new model, with the making of its nodes."""
    kind, settings = method_class(method), Settings(rank, threads=1, **more)
    return len(entries) / best_seconds(lambda: Learner(kind(entries.order, settings)).fit(entries))


def against_twins(bench: Bench) -> Iterator[Row]:
    train = bench.problem("beijing-20k").train[: bench.scale(None, 2_000)]
    shape = tuple(train.index.max(axis=0) + 1)
    for method, twin in {"post": post, "bass-tucker": bass, "bass-tucker-adf": bass_adf}.items():
        plain = len(train) / best_seconds(lambda twin=twin: twin.Twin(shape, 3).learn(train))
        case, ours = f"{method}, Beijing-20k, rank 3", learning_rate(method, train, 3)
        yield goal(case, RATE, ours, "its NumPy twin", plain, least=10)


def many_nodes(bench: Bench) -> Iterator[Row]:
    count = bench.scale(20_000_000, 200_000)
    few, many = (Input("nodes", (size, size), count).entries() for size in (5_000, count // 40))
    for method in ("bscp-plus", "bscp1", "bscp2"):
        ours, floor = learning_rate(method, many), learning_rate(method, few)
        yield goal(
            f"{method}, {count // 20:,} nodes", RATE, ours, "10,000 nodes", floor, least=1 / 3
        )


def vector_path(bench: Bench) -> Iterator[Row]:
    """Scalar code would take about as long per number at any rank, and vectors ever less."""
    sizes = {"bscp1": lambda rank: rank, "bscp-plus": lambda rank: (rank + 1) ** 2}
    shapes = bench.scale(list(product((2, 3, 4, 5), (3, 10, 32, 64))), [(2, 3), (3, 10)])
    for method, numbers in sizes.items():
        cost = {}
        for order, rank in shapes:
            count = bench.scale(10_000_000, 300_000) // max(rank, numbers(rank) // 10)
            rate = learning_rate(method, Input("shape", (100,) * order, count).entries(), rank)
            cost[order, rank] = 1e9 / (rate * order * numbers(rank))
        floor = cost.pop((2, 3))
        worst = max(cost, key=cost.get)
        case, note = f"{method}, worst order and rank", "order {}, rank {}".format(*worst)
        yield goal(case, "ns/number", cost[worst], "order 2, rank 3", floor, most=1.5, note=note)


CASES = (
    paper_methods,
    one_pass,
    long_streams,
    at_myfm_error,
    against_tensorly,
    against_twins,
    many_nodes,
    vector_path,
)
