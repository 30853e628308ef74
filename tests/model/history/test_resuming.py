"""Resuming learns exactly the new rows, or refuses; and fresh rows are never refused."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cptool
from cptool import CptoolError
from cptool.data.arrays import to_arrow
from cptool.data.columns import Schema
from cptool.data.rows import Input, Rows, in_blocks
from cptool.model.history import sketch, timeline
from cptool.model.spec import Spec
from cptool.model.training.streaming import Stream
from tests.model.tables import MODES, ratings, sensors

PLAIN, TIMED = Schema(("user", "item")), Schema(("user", "item"), time=("time",))
KINDS = {  # the shape, and the values
    "unique ratings": ((3000, 2000), lambda rng, n: rng.integers(1, 6, n)),
    "repeated ratings": ((60, 50), lambda rng, n: rng.integers(1, 6, n)),
    "readings": ((6, 5), lambda rng, n: rng.normal(size=n)),
    "clicks": ((80, 60), lambda rng, n: np.ones(n)),
    "coin flips": ((4, 3), lambda rng, n: rng.integers(2, size=n)),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


def table(kind="unique ratings", count=4000, seed=0, per_time=None):
    rng, (shape, values) = np.random.default_rng(seed), KINDS[kind]
    ids = [to_arrow(rng.integers(size, size=count)) for size in shape]
    time = None if per_time is None else np.arange(count) // per_time * 60.0
    return Rows(ids, values(rng, count).astype(float), time)


def run(model, *files, live=False, method="bscp1", **options):
    """The model after one more run, and the entries that the run learned."""
    inputs = [Input(f"f{n}", in_blocks(iter([rows]), 700), live) for n, rows in enumerate(files)]
    schema = PLAIN if files[0].time is None else TIMED
    outcome = Stream(
        inputs, schema, Spec(method, {"rank": 2}), copy.deepcopy(model), **options
    ).run()
    return outcome.model, outcome.entries


def assert_holds_once(model, rows):
    """Every user has as many entries as in `rows`."""
    users, counts = np.unique(np.asarray(rows.ids[0]), return_counts=True)
    found = model.encoder.evidence(0, model.encoder.vocabularies[0].find(to_arrow(users)))
    assert model.entries == len(rows) and found.tolist() == counts.tolist()


def shuffled(rows):
    return rows[np.random.default_rng(1).permutation(len(rows))]


@pytest.fixture
def small_memory(monkeypatch):
    """So that a few thousand rows outgrow what is remembered exactly."""
    monkeypatch.setattr(timeline, "RECENT_ROWS", 300)
    monkeypatch.setattr(timeline, "MOST_BUCKETS", 64)
    monkeypatch.setattr(sketch, "SAMPLE_SIZE", 2048)


WHOLE = {
    "grown": lambda a, b, c: [Rows.join([a, c[:10]]), Rows.join([b, c[10:]])],
    "rotated": lambda a, b, c: [b, c],
    "reordered": lambda a, b, c: [c, b, a],
    "joined": lambda a, b, c: [Rows.join([b, a, c])],
    "newest first": lambda a, b, c: [Rows.join([c, b, a])],
    "re-sorted": lambda a, b, c: [shuffled(a), Rows.join([shuffled(b), c])],
    "named twice": lambda a, b, c: [c, b, c],
}


@every_kind
@pytest.mark.parametrize("how", WHOLE)
@pytest.mark.parametrize("live", [False, True])
def test_whole_files_are_known_however_they_come(kind, how, live):
    rows = table(kind)
    a, b, c = rows[:1500], rows[1500:2900], rows[2900:]
    model, learned = run(run(None, a, b)[0], *WHOLE[how](a, b, c), live=live)
    assert learned == len(c)
    assert_holds_once(model, rows)
    assert run(model, *WHOLE[how](a, b, c))[1] == 0


def corrected(rows):
    rows = rows[np.arange(len(rows))]
    rows.value[10] += 1
    return rows


OVERLAPS = {
    "a window": lambda rows: rows[2800:],
    "a reversed window": lambda rows: rows[np.arange(3999, 2799, -1)],
    "a corrected row": corrected,
    "a deleted row": lambda rows: rows[np.arange(len(rows)) != 10],
    "cut short": lambda rows: rows[:500],
}


@every_kind
@pytest.mark.parametrize("how", OVERLAPS)
def test_other_overlaps_are_refused_with_the_cure(kind, how, small_memory):
    rows = table(kind)
    model = run(None, rows[:3000])[0]
    with pytest.raises(CptoolError, match=r"f0: about [\d,]+ of .* entries are among .* --again"):
        run(model, OVERLAPS[how](rows))
    assert run(model, OVERLAPS[how](rows), again=True)[1] == len(OVERLAPS[how](rows))


@pytest.mark.parametrize("kind", ["unique ratings", "repeated ratings", "readings"])
@pytest.mark.parametrize("start", [0, 2400])
def test_a_reshuffled_overlap_is_refused(kind, start):
    rows = table(kind)
    with pytest.raises(CptoolError, match="--again"):
        run(run(None, rows[:3000])[0], shuffled(rows[start:]))


def test_overlapping_files_of_a_first_run_are_no_exception():
    with pytest.raises(CptoolError, match=r"f1: .* in the files named before it"):
        run(None, table()[:3000], table()[2000:])
    rows = table(per_time=7)
    assert_holds_once(run(None, rows[:3000], rows[2000:])[0], rows)


def test_a_fit_learns_overlapping_files_once_too(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whole = sensors()[["station", "time", "dust"]]
    for name, part in {"whole": whole, "a": whole[:400], "b": whole[250:]}.items():
        part.to_csv(name, index=False)
    options = ["--method", "biases", "--json"]
    for files, entries in (("a b", 600), ("a whole", 600), ("a a", 400), ("a b --again", 750)):
        done = cli("fit", *files.split(), "--time", "time", *options)
        assert json.loads(done.out)["entries"] == entries
    assert "--again" in cli("fit", "a", "b", "--index", "station", "time", *options).err
    options = ["--time", "time", "--method", "biases"]
    assert "150 entries of b were read before" in cli("impute", "a", "b", *options).err
    once, twice = (cli("detect", *it, *options, "--top", 5) for it in (["whole"], ["a", "b"]))
    assert once.code == 0 and once.out == twice.out


def test_other_ids_with_the_same_values_are_not_skipped():
    rows, other = table(), table(seed=1)
    other.value = rows.value
    assert run(run(None, rows)[0], Rows.join([rows[:5], other[5:]]))[1] == len(rows)


def test_a_half_written_last_line_is_learned_once_it_is_whole():
    rows = table("readings")
    cut = rows[np.arange(3000)]
    cut.value[-1] = round(cut.value[-1], 1)
    assert run(run(None, cut)[0], rows)[1] == 1001


@pytest.mark.parametrize("method", ["bscp1", "bscp-time"])
@pytest.mark.parametrize("start", [0, 400])
def test_files_by_station_may_all_grow_or_move_on(method, start, small_memory):
    rows = table("readings", 6000, per_time=3)
    north, south = rows[np.asarray(rows.ids[0]) < 3], rows[np.asarray(rows.ids[0]) >= 3]
    model = run(None, north[:2500], south[:2450], method=method)[0]
    assert_holds_once(run(model, south[start:], north[start:], method=method)[0], rows)


def test_a_late_row_inside_a_window_is_learned_or_refused_but_never_lost(small_memory):
    rows = table("readings", per_time=5)
    for late, learned in ((2900, 1001), (2000, None)):
        model = run(None, rows[:3000][np.arange(3000) != late])[0]
        if learned:
            assert run(model, rows[1000:])[1] == learned
        else:
            with pytest.raises(CptoolError, match="cannot be told which"):
                run(model, rows[1000:])


def test_a_row_from_long_ago_beside_a_window_is_learned(small_memory):
    rows = table("readings", per_time=5)
    model = run(None, rows[:3000][np.arange(3000) != 500])[0]
    assert_holds_once(run(model, Rows.join([rows[500:501], rows[2900:]]))[0], rows)
    assert_holds_once(run(model, rows[500:501], rows[1000:])[0], rows)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    kind=st.sampled_from(list(KINDS)),
    per_time=st.sampled_from([None, None, 1, 7, 40]),
    moves=st.lists(
        st.tuples(
            st.sampled_from(["fresh", "grown", "rotated", "window", "reversed window"]),
            st.integers(200, 900),
            st.floats(0.1, 1),
        ),
        min_size=1,
        max_size=5,
    ),
    seed=st.integers(0, 1000),
)
def test_each_run_learns_the_new_rows_or_refuses(kind, per_time, moves, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(timeline, "RECENT_ROWS", 300)
        rows, start, end = table(kind, 6000, seed, per_time), 0, 1000
        model, known = run(None, rows[:end])[0], True
        for move, count, back in moves:
            stop, window = end + count, rows[end - int(back * 900) : end + count]
            files = {
                "fresh": [rows[end:stop]],
                "grown": [rows[start:stop]],
                "rotated": [rows[end:stop], rows[start:end]],
                "window": [window],
                "reversed window": [window[np.arange(len(window))[::-1]]],
            }[move]
            try:
                model = run(model, *files)[0]
            except CptoolError:
                assert move != "fresh" and not per_time
                assert "window" in move or not known
                continue
            assert_holds_once(model, rows[:stop])
            start = {"grown": start, "fresh": end, "rotated": end}.get(move, stop - len(window))
            end, known = stop, move != "reversed window"


@pytest.mark.parametrize(
    "values",
    [
        lambda rng, signal: signal + rng.normal(0, 0.3, len(signal)),
        lambda rng, signal: (signal + rng.normal(0, 0.3, len(signal))).round(1),
        lambda rng, signal: (signal + rng.normal(0, 0.3, len(signal))).round(),
        lambda rng, signal: rng.poisson(0.02 * signal**2),
        lambda rng, signal: rng.random(len(signal)) < 0.001,
    ],
)
def test_fresh_readings_of_the_same_cells_are_never_refused(values):
    rng, model = np.random.default_rng(0), None
    ids = [to_arrow(column) for column in np.indices((80, 50)).reshape(2, -1)]
    signal = rng.normal(size=4000)
    for _ in range(5):
        model, learned = run(model, Rows(ids, values(rng, signal).astype(float)))
        assert learned == 4000


@every_kind
@pytest.mark.parametrize("count", [3, 40, 3000])
def test_a_stream_that_repeats_by_nature_is_never_refused(kind, count):
    model = None
    for seed in range(12):
        model, learned = run(model, table(kind, count, seed))
        assert learned == count


def test_a_pause_in_a_pipe_does_not_hide_what_was_read():
    rows = table()
    parts = [rows[:20], rows[20:1000], rows[1000:3100], rows[3100:]]
    for part in parts:
        part.paused = True
    resumed = run(None, rows[:3000])[0]
    assert Stream([Input("-", iter(parts), True)], PLAIN, Spec(), resumed).run().entries == 1000


def test_held_out_entries_are_learned_by_the_next_run():
    rows = table("repeated ratings")
    model, first = run(None, rows[:3000], holdout=0.3)
    assert first == pytest.approx(2100, rel=0.1)
    assert run(model, rows[:3000], holdout=0.3)[1] == 0
    model = run(model, rows, holdout=0.1)[0]
    assert_holds_once(run(model, rows)[0], rows)


def test_what_is_remembered_stays_near_a_megabyte(tmp_path):
    model = run(None, table(count=400_000, per_time=3))[0]
    assert sum(array.nbytes for array in model.history.state().values()) < 1_000_000


TABLE = ratings()


@pytest.mark.parametrize("call", ["fit", "partial_fit", "fold_in"])
def test_the_commands_know_what_the_library_learned(call, cli, tmp_path):
    model, more = cptool.BSCPPlus(rank=3).fit(TABLE[MODES][:999], TABLE.rating[:999]), TABLE[999:]
    getattr(model, call)(more[MODES][:1500], more.rating[:1500], *["user"] * (call == "fold_in"))
    model.save(tmp_path / "m")
    more.astype({"item": float}).to_csv(tmp_path / "more.csv", index=False)
    outcome = cli("stream", tmp_path / "more.csv", "--resume", tmp_path / "m", "--json")
    assert json.loads(outcome.out)["entries"] == len(more) - 1500
    assert "1,500 entries of" in outcome.err


def test_a_file_that_went_to_learn_one_is_not_learned_again(cli, tmp_path):
    model = cptool.BSCPPlus(rank=3).fit(TABLE[MODES][:999], TABLE.rating[:999])
    for *ids, rating in TABLE[[*MODES, "rating"]][999:].itertuples(index=False):
        model.learn_one(ids, rating)
    model.save(tmp_path / "m")
    TABLE.to_csv(tmp_path / "all.csv", index=False)
    assert "--again" in cli("stream", tmp_path / "all.csv", "--resume", tmp_path / "m").err


def test_partial_fit_never_skips_rows():
    model = cptool.BSCPPlus(rank=3).fit(TABLE[MODES], TABLE.rating)
    assert model.partial_fit(TABLE[MODES], TABLE.rating).model_.entries == 2 * len(TABLE)


@pytest.mark.parametrize("command", ["fit", "stream"])
def test_copies_of_a_row_fall_on_one_side_of_a_holdout(command, cli, tmp_path):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.integers(150, size=(600, 2)), columns=["user", "item"])
    pd.concat([noise.assign(rating=rng.normal(size=600))] * 4).to_csv(tmp_path / "f", index=False)
    assert json.loads(cli(command, tmp_path / "f", "--holdout", 0.2, "--json").out)["rmse"] > 0.9
