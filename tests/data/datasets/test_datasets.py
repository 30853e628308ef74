"""The named data sets and the sample files, with their published counts."""

import os
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from cptool.data.columns import Columns
from cptool.data.datasets.catalogue import catalogue
from cptool.data.datasets.contents import TEST, TRAIN
from cptool.data.datasets.preparing import prepare, published_splits
from cptool.data.datasets.sftl import read_sftl
from cptool.data.reading.source import open_source
from cptool.data.reading.summary import Summary
from cptool.errors import CptoolError


def summary_of(source):
    summary = Summary(source.schema)
    for rows in source.rows():
        summary.add(rows)
    return summary


@pytest.mark.parametrize("name", [name for name in catalogue() if name != "fitrecord"])
def test_a_data_set_is_as_the_catalogue_says(name, request):
    dataset = catalogue()[name]
    mirror = None if dataset.built_in else request.getfixturevalue("mirror")
    if dataset.supplied:
        mirror = request.getfixturevalue("samples") / name
    source = open_source(name, mirror=mirror)
    summary = summary_of(source)
    assert (summary.entries, summary.shape) == (dataset.entries, dataset.shape)


@pytest.mark.parametrize(
    ("name", "count", "order"),
    [
        ("depaul-movie.txt", 5043, 5),
        ("incar-music.xlsx", 4012, 10),
        ("alog-train.txt", 21076, 3),
        ("alog-test.txt", 6611, 3),
        ("tns/splatt-small.tns", 6, 3),
        ("tns/splatt-small4_zeroidx.tns", 8, 4),
        ("tns/splatt-med4.tns.gz", 100_000, 4),
        ("tns/pyttb-sptensor.tns", 18, 3),
        ("tns/pyttb-sptensor_0_based.tns", 18, 3),
    ],
)
def test_a_sample_loads_with_no_options(samples, name, count, order):
    rows = open_source(samples / name).all_rows()
    assert (len(rows), len(rows.ids), rows.skipped) == (count, order, 0)


def test_the_parking_sample(samples):
    rows = open_source(samples / "birmingham-parking.mat", Columns(missing="0")).all_rows()
    assert (len(rows), len(rows) + rows.skipped) == (35_389, 30 * 77 * 18)


def test_the_air_quality_samples_merge_by_time(samples):
    gases = ("PM2.5", "PM10", "SO2", "NO2", "CO", "O3")
    columns = Columns(("station",), gases, ("year", "month", "day", "hour"))
    rows = open_source(sorted(samples.glob("beijing-air/*.gz")), columns, by_time=True).all_rows()
    assert (len(rows), len(rows) + rows.skipped) == (2_454_305, 12 * 6 * 1461 * 24)
    assert (np.diff(rows.time) >= 0).all()


def prepared_from(name, origin, path, monkeypatch):
    """Prepares a data set as if `path` were its verified download."""
    dataset = catalogue()[name]
    monkeypatch.setattr(
        "cptool.data.datasets.downloading.download", lambda *_: (dataset.sources[origin], path)
    )
    prepare(dataset, path.parent)
    return pd.read_parquet(dataset.path(path.parent))


def test_both_movielens_sources_give_the_same_entry_list(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        lines = "10::2::3::978300760\n2::11::5::978300761\n2::9::1::978300762\n"
        archive.writestr("ml-1m/ratings.dat", lines)
    matrix = scipy.sparse.csc_array(([3.0, 5.0, 1.0], ([9, 1, 1], [1, 10, 8])))
    scipy.io.savemat(tmp_path / "b.mat", {"X": matrix, "Fu": np.eye(2)})
    official = prepared_from("movielens-1m", 0, tmp_path / "a.zip", monkeypatch)
    assert official.to_dict("list") == {"user": [2, 2, 10], "movie": [9, 11, 2], "value": [1, 5, 3]}
    assert official.equals(prepared_from("movielens-1m", 1, tmp_path / "b.mat", monkeypatch))


def test_the_fitrecord_layout(tmp_path, monkeypatch):
    split = {
        "tr_ind": np.array([[4, 0, 2], [1, 1, 1]]),
        "tr_y": np.array([0.5, -1]),
        "tr_T": np.array([0.3, 0.1]),
        "te_ind": np.array([[0, 3, 2]]),
        "te_y": np.array([2.0]),
        "te_T": np.array([0.2]),
    }
    np.save(tmp_path / "fit.npy", {"ndims": [np.int64(5), 4, 3], "data": [split] * 5})
    frame = prepared_from("fitrecord", 0, tmp_path / "fit.npy", monkeypatch)
    assert list(frame) == ["user", "sport", "altitude", "value", "time"]
    assert frame.to_numpy().tolist() == [[1, 1, 1, -1, 0.1], [0, 3, 2, 2, 0.2], [4, 0, 2, 0.5, 0.3]]


def test_each_published_fold_is_found_among_the_prepared_entries(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    whole = {"ind": rng.integers(0, 3, (20, 2)), "y": rng.random(20), "T": rng.integers(0, 4, 20)}
    orders = [rng.permutation(20) for _ in range(3)]
    sides = [{"tr": order[5:], "te": order[:5]} for order in orders]
    folds = [{f"{s}_{key}": whole[key][it[s]] for s in it for key in whole} for it in sides]
    np.save(tmp_path / "folds.npy", {"data": folds})
    frame = prepared_from("beijing-20k", 0, tmp_path / "folds.npy", monkeypatch)
    (found,) = published_splits(catalogue()["beijing-20k"]).values()
    for roles, order in zip(found, orders, strict=True):
        assert set(frame["value"][roles == TEST]) == set(whole["y"][order[:5]])


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("hangzhou", [(147104, 62659), (63329, 146434), (146115, 63648), (140885, 68878)]),
        ("birmingham", [(21239, 14150), (21510, 13879)]),
        ("aqi-36", [(237816, 20434)]),
    ],
)
def test_published_masks_have_their_counts_and_their_figures(name, counts, mirror):
    masks = published_splits(catalogue()[name], mirror=mirror)
    assert [((it == TRAIN).sum(), (it == TEST).sum()) for (it,) in masks.values()] == counts
    assert {f"published:{it}" for it in masks} <= {it.split for it in catalogue()[name].published}


def test_files_that_must_be_supplied_are_named(cli, tmp_path):
    options = "prepare", "beijing-air", "--data-dir", tmp_path, "--mirror", tmp_path
    assert "put the 12 files PRSA_Data_*.csv" in cli(*options).err
    for station in range(12):
        (tmp_path / f"PRSA_Data_{station}.csv").write_text("a,b\n1,2\n")
    assert "PRSA_Data_0.csv is not one of the UCI's" in cli(*options).err


def test_only_arrays_are_unpickled(tmp_path):
    np.save(tmp_path / "other.npy", {"data": os.getcwd})
    with pytest.raises(CptoolError, match="refusing to unpickle"):
        read_sftl(tmp_path / "other.npy")


def test_synthetic_has_its_planted_rank_and_noise():
    name = "synthetic:shape=12x9,entries=2e4,rank=2,noise=0.05"
    frame = pd.read_parquet(open_source(name).files[0])
    cells = frame.groupby(["mode1", "mode2"]).value
    strengths = np.linalg.svd(cells.mean().unstack(), compute_uv=False)
    assert len(frame) == 20_000
    assert strengths[1] > 20 * strengths[2]
    assert cells.std().mean() == pytest.approx(0.05, rel=0.05)


def test_synthetic_follows_its_seed(tmp_path):
    def values(seed, folder):
        source = open_source(f"synthetic:entries=50,seed={seed}", data_dir=tmp_path / folder)
        return source.all_rows().value.tolist()

    assert values(1, "a") == values(1, "b") != values(2, "a")


@pytest.mark.parametrize("setting", ["size=3", "rank=x", "rank=0", "shape=9", "shape=1e9x1e9"])
def test_bad_synthetic_settings_are_refused(setting):
    with pytest.raises(CptoolError):
        open_source(f"synthetic:{setting}")


def test_repeats_are_estimated_once_cells_are_too_many_to_keep(monkeypatch):
    source = open_source("synthetic:shape=500x500,entries=3e5")
    expected = pd.read_parquet(source.files[0]).duplicated(["mode1", "mode2"]).sum()
    assert summary_of(source).repeats() == (expected, True)
    monkeypatch.setattr("cptool.data.reading.summary.KEPT_CELLS", 20_000)
    assert summary_of(source).repeats() == (pytest.approx(expected, rel=0.05), False)


def test_built_in_sets_have_their_labels_even_beside_an_older_copy(tmp_path):
    (tmp_path / "il2.parquet").write_bytes(b"prepared without labels")
    ligands, durations, _, cells = open_source("il2", data_dir=tmp_path).all_rows().ids
    assert (ligands[0].as_py(), cells[-1].as_py()) == ("IL2 (Mono)", "NK")
    assert set(durations.to_pylist()) == {"4", "2", "1", "0.5"}
    samples = open_source("covid-serology", data_dir=tmp_path).all_rows().ids[0].to_pylist()
    assert (samples[0], len(set(samples))) == ("Negative 0", 438)
