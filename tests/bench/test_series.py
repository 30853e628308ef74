import numpy as np
import pytest

from cptool.bench.series import Interpolation, LastValue
from cptool.entries import Cells, Entries
from cptool.errors import NotApplicable
from cptool.methods.settings import Settings

TRAIN = Entries(index=[[0], [1], [0], [0]], time=[5, 2, 1, 1], value=[10, 30, 1, 3])


def predicted(kind, series, times):
    method = kind(1, Settings())
    method.fit(TRAIN)
    return method.predict(Cells(index=np.array(series)[:, None], time=times)).mean.tolist()


@pytest.mark.parametrize(("kind", "between"), [(LastValue, 2), (Interpolation, 8)])
def test_after_between_at_before_and_new_series(kind, between):
    assert predicted(kind, [0, 0, 0, 1, 7], [9, 4, 1, 0, 3]) == [10, between, 2, 30, 14]


def test_interpolation_does_not_forecast():
    with pytest.raises(NotApplicable, match="last-value"):
        predicted(Interpolation, [0, 1], [6, 7])
