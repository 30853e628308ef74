"""Lists for users who are folded in, for films that have only features, and in contexts."""

import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, hstack, identity

import cptool
from benchmarks.harness import Bench, Row
from benchmarks.peers import Implicit
from benchmarks.targets.goal import RMSE, goal
from cptool.data.datasets.catalogue import catalogue
from cptool.data.datasets.preparing import extra_file
from cptool.metrics.pointwise import rmse
from cptool.metrics.ranking import ndcg

NDCG, TOP, LIKED = "NDCG@10", 10, 4
IDS = ["user", "movie"]


def _ratings(bench: Bench, name: str) -> pd.DataFrame:
    rows = bench.dataset(name).rows
    ids = {mode: np.array(it.to_pylist(), int) for mode, it in zip(IDS, rows.ids, strict=True)}
    return pd.DataFrame(ids | {"value": rows.value})


def _means(bench: Bench, trial: Callable[[int], list[float]]) -> np.ndarray:
    return np.mean([trial(seed) for seed in range(bench.scale(5, 1))], axis=0)


def _ndcg(lists: np.ndarray, users: np.ndarray, test: pd.DataFrame) -> float:
    """`lists` has a row of films for each of the `users`, who all like something in `test`."""
    liked = test[test.value >= LIKED]
    hits = np.isin(users[:, None] << 32 | lists, liked.user.to_numpy() << 32 | liked.movie)
    return float(ndcg(hits, liked.user.value_counts()[users].to_numpy()).mean())


def _our_ndcg(model: Any, users: np.ndarray, test: pd.DataFrame, **options: Any) -> float:
    lists = model.recommend("movie", {"user": users}, top=TOP, **options)
    return _ndcg(lists.movie.to_numpy(int).reshape(-1, TOP), users, test)


def _matrix(table: pd.DataFrame, shape: tuple[int, int]) -> csr_matrix:
    return csr_matrix((np.ones(len(table), np.float32), (table.user, table.movie)), shape)


def folded_in_users(bench: Bench) -> Iterator[Row]:
    ratings = _ratings(bench, "movielens-1m")
    shape = tuple(ratings[IDS].max() + 1)

    def trial(seed: int) -> list[float]:
        held, new = (
            np.random.default_rng(seed).random(len(ratings)) < 0.2,
            ratings.user % 10 == seed,
        )
        old, shown, test = ratings[~held & ~new], ratings[~held & new], ratings[held & new]
        users = np.unique(test.user[test.value >= LIKED])
        model = cptool.BSCPFit(seed=seed, threads=1).fit(old[IDS], old.value)
        model.fold_in(shown[IDS], shown.value, "user")
        peer = Implicit.model(seed)
        peer.fit(_matrix(old, shape), show_progress=False)
        theirs, _ = peer.recommend(users, _matrix(shown, shape)[users], TOP, recalculate_user=True)
        return [_our_ndcg(model, users, test, exclude=shown[IDS]), _ndcg(theirs, users, test)]

    ours, theirs = _means(bench, trial)
    yield goal("MovieLens-1M, every tenth user folded in", NDCG, ours, "implicit", theirs, least=1)


def _film_features() -> pd.DataFrame:
    file = extra_file(catalogue()["movielens-100k"], "movie", None, None)
    films = pd.read_csv(file, sep="\t", names=["movie", "title", "year", "genres"], header=0)
    decade, genres = films.year.str[:3] + "0s", films.genres.str.replace(" ", "|")
    return pd.DataFrame({"movie": films.movie, "decade": decade, "genres": genres})


def _one_hot(films: pd.DataFrame, size: int) -> csr_matrix:
    tags = (films.decade + "|" + films.genres).set_axis(films.movie).str.get_dummies()
    return csr_matrix(tags.reindex(range(size), fill_value=0).to_numpy(np.float32))


def _myfm(
    train: pd.DataFrame, test: pd.DataFrame, tags: csr_matrix, users: int, seed: int
) -> float:
    from myfm import MyFMRegressor, RelationBlock

    blocks = identity(users, format="csr"), hstack([identity(tags.shape[0]), tags], format="csr")

    def related(table: pd.DataFrame) -> list[Any]:
        return [
            RelationBlock(table[mode].to_numpy(), it) for mode, it in zip(IDS, blocks, strict=True)
        ]

    model, groups = MyFMRegressor(10, random_seed=seed), [users, *tags.shape]
    options = {"n_iter": 200, "n_kept_samples": 170, "callback": lambda *_: (False, None)}
    with redirect_stderr(io.StringIO()):  # its progress bar
        model.fit(None, train.value.to_numpy(), related(train), group_shapes=groups, **options)
    return rmse(test.value.to_numpy(), model.predict(None, related(test)).clip(1, 5))


def _lightfm(
    train: pd.DataFrame, tags: csr_matrix, users: np.ndarray, cold: np.ndarray, seed: int
) -> np.ndarray:
    """From the liked ratings, with tags alone, which serves new films best."""
    from lightfm import LightFM

    model = LightFM(32, loss="warp", item_alpha=1e-5, user_alpha=1e-5, random_state=seed)
    shape = train.user.max() + 1, tags.shape[0]
    model.fit(_matrix(train[train.value >= LIKED], shape), item_features=tags, epochs=10)
    biases, films = model.get_item_representations(tags[cold])
    scores = model.get_user_representations()[1][users] @ films.T + biases
    return cold[np.argsort(-scores, axis=1)[:, :TOP]]


def cold_films(bench: Bench) -> Iterator[Row]:
    ratings, films = _ratings(bench, "movielens-100k"), _film_features()
    tags = _one_hot(films, films.movie.max() + 1)

    def trial(seed: int) -> list[float]:
        cold = np.random.default_rng(seed).permutation(films.movie)[: len(films) // 5]
        train, test = ratings[~ratings.movie.isin(cold)], ratings[ratings.movie.isin(cold)]
        users, found = np.unique(test.user[test.value >= LIKED]), []
        for model, way in ((cptool.BSCPFit, "fit"), (cptool.BSCPPlus, "partial_fit")):
            ours = getattr(model(seed=seed), way)(train[IDS], train.value, features=films)
            found.append(rmse(test.value.to_numpy(), ours.predict(test[IDS])))
            found.append(_our_ndcg(ours, users, test, among=cold))
        found.append(_myfm(train, test, tags, ratings.user.max() + 1, seed))
        return [*found, _ndcg(_lightfm(train, tags, users, cold, seed), users, test)]

    error, score, streamed_error, streamed_score, myfm, lightfm = _means(bench, trial)
    case = "MovieLens-100K, a fifth of the films known by genres and decade alone"
    yield goal(case, RMSE, error, "myFM", myfm, most=1, note=f"stream: {streamed_error:.3f}")
    yield goal(case, NDCG, score, "LightFM", lightfm, least=1, note=f"stream: {streamed_score:.3f}")


def useless_features(bench: Bench) -> Iterator[Row]:
    ratings = _ratings(bench, "movielens-100k")

    def trial(seed: int) -> list[float]:
        rng = np.random.default_rng(seed)
        held, tables = rng.random(len(ratings)) < 0.2, []
        for mode in IDS:
            count = len(ids := ratings[mode].unique())
            numbers = {f"x{place}": rng.normal(size=count) for place in range(5)}
            kinds = np.char.add("k", rng.integers(30, size=count).astype(str))
            tables.append(pd.DataFrame({mode: ids, "kind": kinds, **numbers}))
        train, test = ratings[~held], ratings[held]
        models = (
            cptool.BSCPFit(seed=seed).fit(train[IDS], train.value, it) for it in (tables, None)
        )
        return [rmse(test.value.to_numpy(), model.predict(test[IDS])) for model in models]

    useless, none = _means(bench, trial)
    yield goal("MovieLens-100K, random features", RMSE, useless, "no features", none, most=1.005)


def contexts(bench: Bench) -> Iterator[Row]:
    """A user's kind of film depends on the time of day, in a way that differs between users."""

    def trial(seed: int) -> list[float]:
        rng = np.random.default_rng(seed)
        user, when = rng.integers([[1000], [3]], size=(2, 60_000))
        kind = rng.integers(10, size=(20, 3))[user % 20, when]
        movie = 10 * (50 * rng.random(len(user)) ** 2).astype(int) + kind
        log = pd.DataFrame({"user": user, "movie": movie, "when": when}).drop_duplicates()
        held = rng.random(len(log)) < 0.2
        train, test = log[~held], log[held].assign(value=LIKED)
        found = []
        for modes in (list(log), IDS):
            model, scores = cptool.BSCPFit(seed=seed).fit(train[modes]), []
            for time, own in test.groupby("when"):
                users = own.user.unique()
                given = {"user": users} | ({"when": time} if "when" in modes else {})
                lists = model.recommend("movie", given, exclude=train[IDS], top=TOP)
                scores.append(_ndcg(lists.movie.to_numpy(int).reshape(-1, TOP), users, own))
            found.append(np.mean(scores))
        return found

    ours, blind = _means(bench, trial)
    yield goal("a planted log with three contexts", NDCG, ours, "without them", blind, least=1.5)


CASES = (folded_in_users, cold_films, useless_features, contexts)
