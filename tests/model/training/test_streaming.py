import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cptool import CptoolError
from cptool.data.rows import Input, rows_from_python
from cptool.library.frames import schema_of
from cptool.model.history.tags import Tagger, held_out
from cptool.model.spec import Spec
from cptool.model.training import fitting, parts
from cptool.model.training.streaming import Stream
from tests.model.tables import MODES, ratings, same_state, sensors


def as_rows(X, y, time=None):
    schema = schema_of(X, y, time, False)
    return rows_from_python(X, y, schema), schema


RATINGS = as_rows(ratings(6000, (900, 20, 4))[MODES], ratings(6000, (900, 20, 4)).rating)
SENSORS = as_rows(sensors(400).iloc[:, :2], sensors(400).iloc[:, 2:], "time")


def pipe(parts):
    return [Input("-", iter(parts), live=True)]


def blocks(rows, size):
    return pipe(rows[start : start + size] for start in range(0, len(rows), size))


def stream(data, size=10**6, method="bscp-plus", batch_size=100, stop=None, **more):
    rows, schema = data
    spec = Spec(method, {"rank": 3, "batch_size": batch_size})
    return Stream(blocks(rows[:stop], size), schema, spec, **more)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(20, 7000), st.sampled_from([1, 100, 4096]), st.sampled_from([None, 0.3]))
def test_how_the_reader_cuts_its_blocks_changes_nothing(size, batch_size, holdout):
    for data in (RATINGS, SENSORS):
        whole = stream(data, batch_size=batch_size, holdout=holdout).run()
        cut = stream(data, size, batch_size=batch_size, holdout=holdout).run()
        assert same_state(whole.model, cut.model)
        assert whole.model.header() == cut.model.header()
        assert whole.summary().get("rmse") == pytest.approx(cut.summary().get("rmse"))


def test_the_threaded_run_equals_plain_calls():
    run, (rows, _) = stream(RATINGS, 700, holdout=0.25), RATINGS
    plain, training = copy.deepcopy(run.model), rows[~held_out(Tagger().tag(rows).tags, 0.25, 0)]
    means = plain.learn(plain.encoder.encode(training)).mean
    outcome = run.run()
    plain.history = outcome.model.history
    assert same_state(outcome.model, plain)
    assert outcome.running_rmse == pytest.approx(np.sqrt(np.mean((means - training.value) ** 2)))
    assert outcome.entries + outcome.scorer.count == len(rows)


@pytest.mark.parametrize("method", ["bscp-plus", "bscp2", "post"])
@pytest.mark.parametrize("holdout", [None, 0.2])
@pytest.mark.parametrize("data", [RATINGS, SENSORS], ids=["ratings", "sensors"])
def test_every_checkpoint_carries_on_to_the_unbroken_result(data, method, holdout):
    checkpoints = []
    run = stream(data, 230, method, holdout=holdout)
    whole = run.run(
        checkpoint=lambda model: checkpoints.append(copy.deepcopy(model)), every=0
    ).model
    assert len(checkpoints) > 2
    for checkpoint in checkpoints:
        assert sum(checkpoint.encoder.tallies[0]) == checkpoint.entries
        resumed = stream(data, 1000, method, holdout=holdout, resumed=checkpoint).run().model
        assert same_state(resumed, whole)
        assert resumed.header() == whole.header()


def test_a_stop_ends_at_a_batch_boundary():
    run = stream(RATINGS, 130)
    stopped = run.run(watch=lambda _: setattr(run, "stopping", True)).model
    assert 0 < stopped.entries < 6000
    assert same_state(stopped, stream(RATINGS, stop=stopped.entries).run().model)


def test_a_stop_survives_the_failure_of_what_feeds_it():
    rows, schema = RATINGS

    def cut_off():
        yield rows[:200]
        run.stopping = True
        raise CptoolError("the input ends in the middle")

    run = Stream(pipe(cut_off()), schema, Spec("bscp2", {"rank": 3}))
    assert run.run().entries == 200


def test_data_that_was_read_before_is_not_counted_twice():
    rows, schema = RATINGS
    model = stream(RATINGS, stop=1000).run().model
    assert stream((rows[1000:1010], schema), resumed=model).run().entries == 10
    assert stream(RATINGS, stop=3000, resumed=model).run().entries == 1990
    assert stream(RATINGS, stop=3000, resumed=model).run().entries == 0
    assert stream(RATINGS, stop=3000, resumed=model, again=True).run().entries == 3000
    assert model.entries == 6000


def test_data_that_changed_after_it_was_read_is_refused():
    rows, schema = RATINGS
    model, edited = stream(RATINGS).run().model, rows[np.arange(len(rows))]
    edited.value[500] += 1
    for other in (edited, rows[:500]):
        with pytest.raises(CptoolError, match="--again"):
            stream((other, schema), resumed=model).run()


def test_a_pause_closes_the_batch():
    rows, schema = RATINGS
    first, counts = rows[:7], []
    first.paused = True
    Stream(pipe([first, rows[7:20]]), schema, Spec("bscp-plus", {"rank": 3})).run(
        watch=lambda outcome: counts.append(outcome.entries)
    )
    assert counts == [7, 20]


@pytest.mark.parametrize("method", ["bscp-fit", "bscp2"])
def test_fit_from_spilled_parts(method, monkeypatch):
    rows, schema = SENSORS

    def fit():
        return fitting.fit_rows(blocks(rows, 700), schema, Spec(method, {"rank": 3}), 0.1)

    monkeypatch.setattr(fitting, "PART_SIZE", 1000)
    in_memory = fit()
    monkeypatch.setattr(parts, "MEMORY_BYTES", 30_000)
    spilled = fit()
    assert spilled.entries == in_memory.entries == len(rows) - spilled.scorer.count
    if method == "bscp-fit":
        assert same_state(spilled.model, in_memory.model)
    else:  # shuffled only within parts
        assert spilled.summary()["rmse"] < 1.5 * in_memory.summary()["rmse"]
