import numpy as np
import pytest
from tensorly import tucker_to_tensor
from tensorly.decomposition import tucker

from cptool.bench.baselines.tucker_zero import TuckerALSZero
from cptool.entries import Cells, Entries
from cptool.methods.settings import Settings


@pytest.mark.parametrize("shape", [(12, 9), (9, 2, 12), (5, 9, 6, 4)])
def test_it_is_the_tucker_decomposition_of_the_zero_filled_tensor(shape):
    rng, ranks = np.random.default_rng(0), np.minimum(shape, 3).tolist()
    factors = [rng.normal(size=pair) for pair in zip(shape, ranks, strict=True)]
    tensor = tucker_to_tensor((rng.normal(size=ranks), factors)) * (rng.random(shape) < 0.9)
    method = TuckerALSZero(len(shape), Settings(rank=3))
    method.fit(Entries(index=np.argwhere(tensor), value=tensor[tensor != 0]))
    ours = method.predict(Cells(index=np.argwhere(np.ones(shape)))).mean.reshape(shape)
    theirs = tucker_to_tensor(tucker(tensor, ranks, tol=1e-10))
    assert np.linalg.norm(ours - theirs) < 0.02 * np.linalg.norm(tensor)
