"""The ids of one mode, numbered in order of first arrival."""

from array import array
from bisect import bisect_left
from collections.abc import Hashable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cptool.data.arrays import decoded, text_array, text_buffers, to_arrow, to_numpy
from cptool.data.ids.forms import holds_codes, may_have_other_forms, plain_forms, whole_numbers
from cptool.data.ids.index import IdIndex
from cptool.data.ids.text import as_ids, id_text
from cptool.entries import UNSEEN, Array


class Vocabulary:
    """Maps ids of any type to node indices and back. The integer 7 and the text "7" are one id.

    A node is labelled as its id was first spelled. An id that equals no label finds the node whose
    label has the same plain form.
    """

    def __init__(self) -> None:
        self._labels = IdIndex()
        self._reset()

    def _reset(self) -> None:
        self._forms = IdIndex()  # only those that differ from their label
        self._node_of_form = array("i")  # rising
        self._cached: dict[Hashable, int] = {}

    def __len__(self) -> int:
        return len(self._labels)

    def add(self, ids: pa.Array) -> Array:
        """The index of each id, with new ids added."""
        ids = as_ids(ids)
        if not pa.types.is_dictionary(ids.type) and not self._needs_forms(ids):
            return self._labels.add(ids)
        found = self._labels.find(ids)
        if len(rows := np.flatnonzero(found == UNSEEN)):
            new = decoded(ids.take(to_arrow(rows)))
            needed = self._needs_forms(new)
            found[rows] = self._add_by_form(new, ids) if needed else self._labels.add(new)
        return found

    def find(self, ids: pa.Array) -> Array:
        """The index of each id, or UNSEEN."""
        ids = as_ids(ids)
        found = self._labels.find(ids)
        if self._needs_forms(ids) and len(rows := np.flatnonzero(found == UNSEEN)):
            found[rows] = self._find_forms(plain_forms(ids.take(to_arrow(rows))))
        return found

    def add_one(self, value: Hashable) -> int:
        index = self._cached.get(value)
        return self._look_up(value, True) if index is None or type(value) is bool else index

    def find_one(self, value: Hashable) -> int:
        index = self._cached.get(value)
        return self._look_up(value, False) if index is None or type(value) is bool else index

    def _look_up(self, value: Hashable, adding: bool) -> int:
        text = id_text(value).encode()
        by_form = bool(self._node_of_form) or b"." in text or b":" in text
        index = self._labels.look_up(text, adding and not by_form)
        if index == UNSEEN and by_form:
            index = (self.add if adding else self.find)(text_array([text.decode()])).item()
        if index != UNSEEN and not isinstance(value, bool | np.bool_):  # a dict takes True for 1
            self._cached[value] = index
        return index

    def truncate(self, size: int) -> None:
        """Forget all ids but the first `size`."""
        if size < len(self):
            self._labels.truncate(size)
            self._forms.truncate(forms := bisect_left(self._node_of_form, size))
            del self._node_of_form[forms:]
            self._cached = {}

    def label(self, index: int) -> str:
        return self._labels.text(index)

    def labels(self) -> pa.Array:
        """The text of each id, by index."""
        return self._labels.texts()

    def state(self) -> dict[str, Array]:
        """Id `i` is the UTF-8 text `text[bounds[i]:bounds[i + 1]]`."""
        text, bounds = text_buffers(self.labels())
        return {"text": text, "bounds": bounds}

    def restore(self, state: Mapping[str, Array]) -> None:
        text = state["text"].tobytes()
        self._labels.restore(text, state["bounds"])
        self._reset()
        # Format 1 kept no-break spaces and loose accents in its labels.
        if may_have_other_forms(labels := self.labels()) or not text.isascii():
            self._note_forms(labels, 0)

    def _needs_forms(self, ids: pa.Array) -> bool:
        if self._node_of_form:
            return True
        ids = ids.dictionary if pa.types.is_dictionary(ids.type) else ids
        return ids.type == pa.string() and may_have_other_forms(ids)

    def _find_forms(self, forms: pa.Array) -> Array:
        found, form = self._labels.find(forms), self._forms.find(forms)
        rows = (found == UNSEEN) & (form != UNSEEN)
        found[rows] = np.frombuffer(self._node_of_form, np.int32)[form[rows]]
        return found

    def _add_by_form(self, new: pa.Array, column: pa.Array) -> Array:
        """The nodes of `new`, those ids of the `column` that equal no label."""
        new = new.cast(pa.string())
        forms = plain_forms(new)
        found = self._find_forms(forms)
        if (whole := whole_numbers(new)).any() and holds_codes(column):
            forms, found[whole] = pc.if_else(to_arrow(whole), new, forms), UNSEEN
        rows = np.flatnonzero(found == UNSEEN)
        group = to_numpy(forms.take(to_arrow(rows)).dictionary_encode().indices)
        labels = new.take(to_arrow(rows[np.unique(group, return_index=True)[1]]))
        first = len(self)
        found[rows] = self._labels.add(labels)[group]
        self._note_forms(labels, first)
        return found

    def _note_forms(self, labels: pa.Array, first: int) -> None:
        """Keep the forms of the nodes from `first` on. Of two with one form, the earlier has it."""
        forms = plain_forms(labels)
        differing = np.flatnonzero(to_numpy(pc.not_equal(forms, labels)))
        form, at = np.unique(self._forms.add(forms.take(to_arrow(differing))), return_index=True)
        nodes = first + differing[at[form >= len(self._node_of_form)]]
        self._node_of_form.frombytes(nodes.astype(np.int32).tobytes())
