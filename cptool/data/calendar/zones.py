"""The local clock of a table's times: how far it is ahead of UTC, and when that changes."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cptool.data.arrays import distinct, is_text, to_numpy
from cptool.data.calendar.dates import zone_offset
from cptool.data.times import time_column
from cptool.entries import Array


class LocalClock:
    """`offsets` has the seconds by which each row's written time is ahead of its `time`."""

    def __init__(self, written: Sequence[pa.Array], time: Array) -> None:
        self._time = time
        self._zone = getattr(written[0].type, "tz", None)
        if self._zone:
            self.offsets = self._in_zone(time)
        else:
            self.offsets = sum(map(_written_offsets, written), np.zeros(len(time)))

    def offsets_at(self, time: Array, before: Array, after: Array) -> Array:
        """For new times, each of which lies between two rows of its series."""
        if self._zone:
            return self._in_zone(time)
        offsets = self.offsets[before]
        for at in np.flatnonzero(offsets != self.offsets[after]):
            ends = [(self._time[row], self.offsets[row]) for row in (before[at], after[at])]
            votes = Counter(_offset(zone, time[at]) for zone in _zones_with(*ends))
            offsets[at] = votes.most_common(1)[0][0] if votes else offsets[at]
        return offsets

    def _in_zone(self, time: Array) -> Array:
        moments = time_column(time, True)
        local = pc.local_timestamp(moments.cast(pa.timestamp("us", self._zone)))
        offsets: Array = (
            to_numpy(local.view(pa.int64())) - to_numpy(moments.view(pa.int64()))
        ) / 1e6
        return offsets


def _written_offsets(column: pa.Array) -> Array:
    if not is_text(column.type):
        return np.zeros(len(column))
    texts, which = distinct(column)
    zoned = re.compile(r":.*[+-]\d").search
    return np.array([zone_offset(it.strip()) if zoned(it) else 0 for it in texts], float)[which]


@cache
def _zones_with(*offsets: tuple[float, float]) -> list[ZoneInfo]:
    """The zones with these offsets at these times. They tell when the clocks changed between."""
    zones = map(ZoneInfo, sorted(available_timezones()))
    return [zone for zone in zones if all(_offset(zone, time) == it for time, it in offsets)]


def _offset(zone: ZoneInfo, time: float) -> float:
    offset = datetime.fromtimestamp(time, zone).utcoffset()
    return offset.total_seconds() if offset else 0.0
