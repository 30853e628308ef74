import errno
import json
import zipfile

import numpy as np
import pytest

import cptool
from cptool import CptoolError
from cptool.model import storage
from tests.model.tables import fitted


@pytest.fixture
def saved(tmp_path):
    model = cptool.BSCP1(rank=3).fit([("é", 1), ("b", 2)], [1, 2])
    model.save(tmp_path / "m")
    return tmp_path / "m"


def test_numpy_reads_the_file_without_pickle(saved):
    with np.load(saved, allow_pickle=False) as archive:
        assert json.loads(archive["cptool.json"])["format"] == 2
        assert archive["encoder/0/ids/text"].tobytes().decode() == "éb"
        assert all(archive[name].dtype != object for name in archive.files[1:])
    assert [path.name for path in saved.parent.iterdir()] == ["m"]


def test_a_flipped_bit_anywhere_is_refused(saved):
    whole = saved.read_bytes()
    for place in [*range(0, len(whole), 7), len(whole) - 1]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        saved.write_bytes(damaged)
        with pytest.raises(CptoolError, match="damaged"):
            cptool.load(saved)


@pytest.mark.parametrize("kept", [0, 5, 45, 1000, -1])
def test_a_file_cut_short_is_refused(saved, kept):
    saved.write_bytes(saved.read_bytes()[:kept])
    with pytest.raises(CptoolError, match="damaged"):
        cptool.load(saved)


def test_a_newer_format_is_refused(saved, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        cptool.load(saved).save(saved)
    with pytest.raises(CptoolError, match="upgrade cptool"):
        cptool.load(saved)


def test_other_files_are_not_models_and_are_not_overwritten(saved, tmp_path):
    np.savez(tmp_path / "other.npz", a=np.ones(3))
    assert storage.is_model_file(saved)
    assert not storage.is_model_file(tmp_path / "other.npz")
    with pytest.raises(CptoolError, match="is not a model"):
        cptool.load(saved).save(tmp_path / "other.npz")


def test_a_full_disk_leaves_the_old_file_whole(saved, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    before, model = saved.read_bytes(), cptool.load(saved).partial_fit([("c", 3)], [1])
    monkeypatch.setattr(np, "save", full)
    with pytest.raises(CptoolError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert [path.name for path in saved.parent.iterdir()] == ["m"]


def test_saving_over_another_runs_update_is_refused(saved):
    first, second = cptool.load(saved), cptool.load(saved)
    first.partial_fit([("c", 3)], [1]).save(saved)
    first.partial_fit([("d", 3)], [1]).save(saved)
    with pytest.raises(CptoolError, match="another run has saved"):
        second.partial_fit([("e", 3)], [1]).save(saved)


def test_the_size_follows_the_nodes_and_no_machine_setting_is_kept(tmp_path):
    model, X, y = fitted("bscp-plus")
    for _ in range(6):  # until the sample of residuals is full
        model.partial_fit(X, y)
    model.save(tmp_path / "a")
    model.partial_fit(X, y).save(tmp_path / "b")
    assert (tmp_path / "a").stat().st_size == (tmp_path / "b").stat().st_size
    assert b"threads" not in zipfile.ZipFile(tmp_path / "a").read("cptool.json")


@pytest.mark.parametrize("most", [0, 2**26])
def test_a_model_that_would_not_load_is_not_saved(saved, monkeypatch, most):
    monkeypatch.setattr(storage, "_MOST_TO_REBUILD", most)
    before, model = saved.read_bytes(), cptool.load(saved)
    model.model_.encoder.tallies[0].append(1)
    with pytest.raises(CptoolError, match="would not load"):
        model.save(saved)
    assert saved.read_bytes() == before
