"""Texts numbered in order of first arrival, and found again through a hash table."""

from array import array

import numpy as np
import pyarrow as pa

from cptool.data.arrays import text_buffers, texts_from, to_arrow, to_numpy
from cptool.data.ids.forms import may_have_other_forms, plain_forms
from cptool.data.ids.text import as_ids
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.kernels.id_table import PADDING, look_up_kernel, text_keys_kernel

MAX_ID_BYTES = 2**31 - 1
"""For all the ids of a mode together."""

_FIRST_SLOTS = 1024
_SLOTS_PER_ID = 2
_ADD_NOTHING = np.empty(0, np.int64)


class IdIndex:
    """Takes what `as_ids` gives, and matches it exactly. An integer is the text that spells it."""

    def __init__(self) -> None:
        self._text = bytearray()
        self._bounds = array("i", [0])
        self._slots = np.zeros((_FIRST_SLOTS, 2), np.int64)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def find(self, ids: pa.Array) -> Array:
        """The index of each id, or UNSEEN."""
        if pa.types.is_dictionary(ids.type):
            if len(ids.dictionary) > len(ids):
                return self.find(ids.dictionary_decode())
            return self.find(ids.dictionary).take(to_numpy(ids.indices))
        found = np.empty(len(ids), np.int32)
        look_up_kernel()(self._slots, *_keys(ids), found, 0, _ADD_NOTHING)
        return found

    def look_up(self, text: bytes, adding: bool) -> int:
        """Without Arrow, which takes far longer to make an array than the kernels take in all."""
        found = np.empty(1, np.int32)
        keys = _text_keys(text, np.array([0, len(text)], np.int32))
        if adding and not self._room():
            self._rehash()
        fresh = np.empty(int(adding), np.int64)
        if look_up_kernel()(self._slots, *keys, found, len(self), fresh)[1]:
            self._append_text(text)
            self._bounds.append(len(self._text))
        index: int = found.item()
        return index

    def truncate(self, size: int) -> None:
        """Forget all but the first `size`."""
        del self._text[self._bounds[size] :], self._bounds[size + 1 :]
        self._rehash()

    def text(self, index: int) -> str:
        return self._text[self._bounds[index] : self._bounds[index + 1]].decode()

    def texts(self) -> pa.Array:
        return texts_from(bytes(self._text), np.array(self._bounds))

    def restore(self, text: bytes, bounds: Array) -> None:
        self._text = bytearray(text)
        self._bounds = array("i", bounds.astype(np.int32).tobytes())
        try:
            self.texts().validate(full=True)
        except pa.ArrowInvalid as error:
            raise CptoolError(f"the stored ids are damaged: {error}") from error
        self._rehash()

    def add(self, ids: pa.Array) -> Array:
        """The index of each id, with new ids added. It takes no dictionary."""
        numbers, tags = _keys(ids)
        found, start = np.empty(len(ids), np.int32), 0
        while start < len(ids):
            if not self._room():
                self._rehash()
            fresh = np.empty(min(self._room(), len(ids) - start), np.int64)
            done, added = look_up_kernel()(
                self._slots, numbers[start:], tags[start:], found[start:], len(self), fresh
            )
            if added:
                self._append(
                    ids if added == len(ids) else ids.take(to_arrow(start + fresh[:added]))
                )
            start += done
        return found

    def _room(self) -> int:
        return len(self._slots) // _SLOTS_PER_ID - len(self)

    def _append(self, ids: pa.Array) -> None:
        text, bounds = text_buffers(ids if ids.type == pa.string() else ids.cast(pa.string()))
        start = len(self._text)
        self._append_text(text.data)
        self._bounds.frombytes((bounds[1:] + start).tobytes())

    def _append_text(self, text: bytes | memoryview) -> None:
        if len(self._text) + len(text) > MAX_ID_BYTES:
            self._rehash()  # forgets the keys that were just added
            raise CptoolError("the ids of one mode take more than 2 GiB; use shorter ids")
        self._text += text

    def _rehash(self) -> None:
        """Build the table afresh from the texts, with room to spare."""
        size = max(_FIRST_SLOTS, 1 << (len(self) * _SLOTS_PER_ID).bit_length())
        self._slots = np.zeros((size, 2), np.int64)
        found, fresh = np.empty(len(self), np.int32), np.empty(len(self), np.int64)
        look_up_kernel()(self._slots, *_keys(self.texts()), found, 0, fresh)


def id_numbers(ids: pa.Array) -> Array:
    """A number for each id, the same in every model and for every spelling of it."""
    ids = as_ids(ids)
    if ids.type == pa.string() and may_have_other_forms(ids):
        ids = ids.dictionary_encode()
    if not pa.types.is_dictionary(ids.type):
        return _keys(ids)[0]
    if len(ids.dictionary) > len(ids):
        return id_numbers(ids.dictionary_decode())
    forms = ids.dictionary
    if forms.type == pa.string() and may_have_other_forms(forms):
        forms = plain_forms(forms)
    return _keys(forms)[0].take(to_numpy(ids.indices))


def _keys(ids: pa.Array) -> tuple[Array, Array]:
    if ids.type != pa.string():
        return to_numpy(ids).astype(np.int64, copy=False), np.zeros(len(ids), np.int32)
    text, bounds = text_buffers(ids)
    return _text_keys(text.data, bounds)


def _text_keys(text: bytes | memoryview, bounds: Array) -> tuple[Array, Array]:
    numbers, tags = np.empty(len(bounds) - 1, np.int64), np.empty(len(bounds) - 1, np.int32)
    data = np.frombuffer(bytearray().join((text, bytes(PADDING))), np.uint8)
    words: Array = np.ndarray(len(data) - 7, np.uint64, data, strides=(1,))
    text_keys_kernel()(data, words, bounds, numbers, tags)
    return numbers, tags
