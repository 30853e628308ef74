import numpy as np
import pandas as pd
import pytest
import tensorly

import cptool
from cptool import CptoolError
from tests.model.tables import MODES, fitted, ratings, sensors

STATIC_CP = ["bscp-fit", "bscp-plus", "bscp1", "post", "cp-als", "nncp", "biases", "cp-als-zero"]


def grid(model, modes):
    cells = pd.MultiIndex.from_product([model.ids(mode) for mode in modes], names=modes)
    return cells.to_frame(index=False)


@pytest.mark.parametrize("method", STATIC_CP)
def test_the_tensorly_tensor_equals_predict(method):
    model, _, _ = fitted(method)
    dense = tensorly.cp_to_tensor(model.to_tensorly())
    np.testing.assert_allclose(dense.ravel(), model.predict(grid(model, MODES)), atol=1e-4)


def test_the_tensorly_tensor_of_a_wide_log_model_holds_logarithms():
    table = sensors(30)
    model = cptool.BSCPFit(rank=3, time="time", log=True).fit(table.iloc[:, :2], table.iloc[:, 2:])
    expected = np.log(model.predict(grid(model, ["station", "variable", "time"])))
    dense = tensorly.cp_to_tensor(model.to_tensorly())
    np.testing.assert_allclose(dense.ravel(), expected, atol=1e-4)


@pytest.mark.parametrize("method", STATIC_CP)
@pytest.mark.parametrize("user", ["u2", "never seen"])
def test_the_parts_add_up_to_the_prediction(method, user):
    model, X, _ = fitted(method)
    explanation = model.explain({"user": user, "item": 14, "place": "p1"})
    assert sum(explanation.parts.values()) == pytest.approx(explanation.total)
    assert explanation.total == pytest.approx(model.predict([(user, 14, "p1")])[0], abs=1e-4)
    assert explanation.nodes[0].entries == (X.user == user).sum()


def test_the_parts_of_a_wide_log_model_add_up_to_the_logarithm():
    table = sensors(30)
    model = cptool.BSCPFit(rank=3, time="time", log=True).fit(table.iloc[:, :2], table.iloc[:, 2:])
    explanation = model.explain({"station": "s1", "variable": "ozone", "time": "2024-01-30 05:00"})
    assert explanation.scale == "log"
    assert np.exp(explanation.total) == pytest.approx(explanation.prediction["mean"], rel=1e-4)
    assert explanation.prediction["mean"] == pytest.approx(table.ozone[26], rel=0.05)


def test_a_twin_is_the_nearest_neighbour():
    table = ratings()
    table = pd.concat([table, table[table.user == "u4"].assign(user="twin")])
    model = cptool.BSCPFit(rank=3).fit(table[MODES], table.rating)
    neighbours = model.explain({"user": "u4", "item": 0, "place": "p0"}, 3).nodes[0].neighbours
    assert next(iter(neighbours)) == "twin"
    assert len(neighbours) == 3


def test_exported_tables_rebuild_the_predictions(tmp_path):
    model, X, _ = fitted("bscp-fit")
    model.export(tmp_path)
    centre, *weights = pd.read_csv(tmp_path / "components.csv").weight
    tables = [pd.read_csv(tmp_path / f"{mode}.csv", index_col=0) for mode in MODES]
    factors = [table.filter(regex=r"component_\d+$") for table in tables]
    rows = [factor.loc[X[mode]].to_numpy() for factor, mode in zip(factors, MODES, strict=True)]
    rests = [table.bias - table.overlap for table in tables]
    biases = sum(rest.loc[X[mode]].to_numpy() for rest, mode in zip(rests, MODES, strict=True))
    rebuilt = centre + biases + np.prod(rows, axis=0) @ weights
    np.testing.assert_allclose(rebuilt, model.predict(X), atol=1e-4)
    assert weights == sorted(weights, reverse=True)
    np.testing.assert_allclose([np.linalg.norm(factor, axis=0) for factor in factors], 1)
    assert all((factor.sum() >= 0).all() for factor in factors[:-1])
    assert (tables[0].component_1_std > 0).all()
    assert (tmp_path / "factors.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("method", ["bscp-fit", "bscp-plus", "biases"])
def test_a_bias_is_the_whole_main_effect_of_its_id(method):
    model, _, _ = fitted(method)
    cells = grid(model, MODES)
    predicted = pd.Series(model.predict(cells))
    parts = model.explain(cells.iloc[40].to_dict()).parts
    assert parts["centre"] == pytest.approx(predicted.mean(), abs=1e-4)
    for mode in MODES:
        effects = predicted.groupby(cells[mode], sort=False).mean() - predicted.mean()
        np.testing.assert_allclose(model.factors(mode).bias, effects, atol=1e-4)
        assert parts[f"bias of {mode}"] == pytest.approx(effects[cells[mode][40]], abs=1e-4)


@pytest.mark.parametrize("biases", [True, False])
def test_the_factors_of_a_matrix_are_its_singular_vectors(biases):
    table = ratings(600, (30, 4, 1))  # fewer items than components
    model = cptool.BSCPFit(biases=biases).fit(table[MODES[:2]], table.rating)
    matrix = model.predict(grid(model, MODES[:2])).reshape(30, 4)
    np.testing.assert_allclose(tensorly.cp_to_tensor(model.to_tensorly()), matrix, atol=1e-4)
    if biases:
        matrix = matrix - matrix.mean(0) - matrix.mean(1, keepdims=True) + matrix.mean()
    users = model.factors("user")
    assert abs(users.component_1 @ np.linalg.svd(matrix)[0][:, 0]) == pytest.approx(1, abs=1e-4)
    assert "overlap" not in users
    total = model.explain({"user": "never seen", "item": 7}).total
    assert total == pytest.approx(model.predict([("never seen", 7)])[0], abs=1e-4)


def test_non_negative_factors_stay_so():
    table = sensors(30)
    wide = cptool.NNCP(rank=3, time="time").fit(table.iloc[:, :2], table.iloc[:, 2:])
    for model in (fitted("nncp")[0], wide):
        for mode in range(3):
            assert (model.factors(mode).filter(like="component") >= 0).all(axis=None)


def test_a_method_without_cp_factors_is_refused(tmp_path):
    model, X, _ = fitted("tucker-als")
    for ask in (
        model.to_tensorly,
        lambda: model.export(tmp_path),
        lambda: model.explain(X.iloc[0]),
    ):
        with pytest.raises(CptoolError, match="tucker-als"):
            ask()
