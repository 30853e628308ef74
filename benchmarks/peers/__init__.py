"""Other tools as contenders of `cptool bench`, such as --method benchmarks.peers:MyFM.

Their defaults are the best settings found on MovieLens-1M, and `make peers` sets those for other
data. Each is timed on training alone, with its input already in the form that it wants.
"""

from benchmarks.peers.lists import EASE, Implicit
from benchmarks.peers.many_passes import LIBMF, MyFM, Pyttb, Surprise, TensorLy
from benchmarks.peers.one_pass import River, RunningMean, VowpalWabbit

__all__ = [
    "EASE",
    "LIBMF",
    "Implicit",
    "MyFM",
    "Pyttb",
    "River",
    "RunningMean",
    "Surprise",
    "TensorLy",
    "VowpalWabbit",
]
