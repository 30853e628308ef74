"""Whole arrays, given to `fit` as they are."""

import numpy as np
import pytest
import tensorly

import cptool
from cptool import CPALS, BSCPFit, BSCPTime, CptoolError


def planted(shape, noise=0.0):
    rng = np.random.default_rng(0)
    clean = np.einsum("ir,jr,kr->ijk", *(rng.normal(size=(size, 3)) for size in shape))
    return clean, clean + noise * rng.normal(size=shape)


@pytest.mark.parametrize(("noise", "missing"), [(0.3, 0), (0.3, 0.3), (0, 0), (0, 0.3)])
@pytest.mark.parametrize("biases", [True, False])
def test_an_array_is_rebuilt_in_its_own_order(noise, missing, biases):
    clean, array = planted((50, 40, 30), noise)
    array[np.random.default_rng(1).random(array.shape) < missing] = np.nan
    model = BSCPFit(rank=10, biases=biases).fit(array)
    assert np.std(tensorly.cp_to_tensor(model.to_tensorly()) - clean) < 0.002 + noise / 6
    assert model.predict([(7, 0, 29)]) == pytest.approx(clean[7, 0, 29], abs=0.01 + noise)


@pytest.mark.parametrize("kind", [BSCPFit, CPALS])
def test_slices_with_no_readings_keep_their_rows(kind):
    clean, array = planted((12, 10, 8), 0.01)
    array[0] = array[:, -1] = np.nan
    rebuilt = tensorly.cp_to_tensor(kind(rank=3).fit(array).to_tensorly())
    assert rebuilt.shape == clean.shape
    assert np.std((rebuilt - clean)[1:, :-1]) < 0.05


def test_masks_codes_layouts_and_files_give_the_same_model(cli, tmp_path):
    array = planted((12, 10, 8), 0.1)[1]
    gaps, cells = array > 2, np.argwhere(array < 99)
    np.save(tmp_path / "x.npy", blanked := np.where(gaps, np.nan, array))
    cli("fit", tmp_path / "x.npy", "--rank", 3, "--refits", 0, "--save", tmp_path / "m")
    wanted = BSCPFit(rank=3).fit(blanked).predict(cells)
    for same in (np.ma.array(array, mask=gaps), np.asfortranarray(blanked)):
        np.testing.assert_array_equal(BSCPFit(rank=3).fit(same).predict(cells), wanted)
    coded = BSCPFit(rank=3, missing=7).fit(np.where(gaps, 7, array))
    np.testing.assert_array_equal(coded.predict(cells), wanted)
    np.testing.assert_allclose(cptool.load(tmp_path / "m").predict(cells), wanted, atol=0.1)


def test_the_last_mode_is_the_time_of_a_time_method():
    waves = np.arange(1, 7).reshape(3, 2, 1) * np.sin(np.arange(60) / 9)
    model = BSCPTime(rank=2).fit(waves)
    assert model.predict([(2, 1, 20.5)]) == pytest.approx(6 * np.sin(20.5 / 9), abs=0.3)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((2, 2, 2), "a"), "real numbers"),
        (np.full((2, 2, 2), np.nan), "no entries"),
        (np.full((2, 2, 2), np.inf), r"cell \(0, 0, 0\)"),
    ],
)
def test_a_bad_array_is_refused_with_the_cause(array, cause):
    with pytest.raises(CptoolError, match=cause):
        BSCPFit().fit(array)
