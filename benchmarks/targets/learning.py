"""How fast the methods learn."""

from collections.abc import Iterator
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


def _vw_rate(bench: Bench, rank: int) -> float:
    problem = bench.problem(FILMS)
    # Its time varies twofold from run to run, and a peer counts at its best.
    return len(problem.train) / quickest(5, VowpalWabbit, problem, rank).seconds


def _both_ways(bench: Bench, method: str, rank: int) -> Iterator[tuple[str, float, float]]:
    """The case, entries a second and RMSE: on one thread, and in a command that reads meanwhile."""
    case, problem = f"{method}, MovieLens, rank {rank}", bench.problem(FILMS)
    alone = quickest(5, method, problem, rank)
    yield f"{case}, one thread", len(problem.train) / alone.seconds, alone.rmse(problem)
    facts = _on_films(bench, "stream", "--method", method, "--rank", rank)
    yield f"{case}, in the command", facts["entries_per_second"], facts["rmse"]


def paper_methods(bench: Bench) -> Iterator[Row]:
    problem = bench.problem(FILMS)
    epoch = len(problem.train) / libmf_epoch(problem, 8)
    for case, rate, _ in _both_ways(bench, "bscp1", 8):
        yield goal(case, RATE, rate, "LIBMF, a further epoch", epoch, least=2)
    vw = _vw_rate(bench, 8)
    for case, rate, _ in _both_ways(bench, "bscp2", 8):
        yield goal(case, RATE, rate, "Vowpal Wabbit", vw, least=5, note="five nodes")


def one_pass(bench: Bench) -> Iterator[Row]:
    problem, vw, peer = bench.problem(FILMS), _vw_rate(bench, 10), "LIBMF, 20 epochs"
    libmf = quickest(3, LIBMF, problem, 10)
    for case, rate, error in _both_ways(bench, "bscp-plus", 10):
        yield goal(case, RATE, rate, "Vowpal Wabbit", vw, least=10)
        yield goal(case, RMSE, error, peer, libmf.rmse(problem), most=1)
        yield goal(case, SECONDS, len(problem.train) / rate, peer, libmf.seconds, most=1 / 5)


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
    at_myfm_error,
    against_tensorly,
    against_twins,
    many_nodes,
    vector_path,
)
