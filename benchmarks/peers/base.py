"""What the peers share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from cptool.errors import NotApplicable
from cptool.methods.contract import Method


class Peer(Method):
    @contextmanager
    def _training(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.tool_seconds = (self.tool_seconds or 0) + time.perf_counter() - started

    def _require_matrix(self) -> None:
        if self.order != 2:
            raise NotApplicable("it takes two modes only")
