"""Sends a context to Ray's nodes in pieces, so that each large array travels to a node once.

A cycle passes several contexts that hold the same panel, and often loads that panel again. So an
array is known by its contents, and Ray keeps it for as long as this process has a copy.
"""

import hashlib
import pickle
import weakref
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import ray
from ray import cloudpickle

_LARGE = 100 * 1024
"""Bytes. Ray keeps no smaller object in a node's shared memory."""


class Parcel(NamedTuple):
    pickled: bytes
    buffers: list[Any]
    """The bytes of each array or, if they are many, Ray's reference to them."""

    def opened(self) -> Any:
        """The context. Its arrays are read-only, and stay in the node's shared memory."""
        sent = iter(ray.get([one for one in self.buffers if not isinstance(one, np.ndarray)]))
        buffers = [one if isinstance(one, np.ndarray) else next(sent) for one in self.buffers]
        return pickle.loads(self.pickled, buffers=buffers)


@dataclass
class _Piece:
    reference: Any
    copies: weakref.WeakValueDictionary[int, Any] = field(
        default_factory=weakref.WeakValueDictionary
    )
    """The arrays of this process that have those contents."""


class Packer:
    def __init__(self) -> None:
        self._pieces: dict[bytes, _Piece] = {}

    def put(self, context: object) -> Any:
        """Ray's reference to the context's `Parcel`."""
        buffers: list[pickle.PickleBuffer] = []
        pickled = cloudpickle.dumps(context, protocol=5, buffer_callback=buffers.append)  # type: ignore[attr-defined, no-untyped-call, unused-ignore]
        return ray.put(Parcel(pickled, list(map(self._packed, buffers))))

    def forget_unused(self) -> None:
        """Ray frees a piece once no parcel refers to it either."""
        self._pieces = {digest: piece for digest, piece in self._pieces.items() if piece.copies}

    def _packed(self, buffer: pickle.PickleBuffer) -> Any:
        raw = buffer.raw()
        content = np.frombuffer(raw, np.uint8)
        if raw.nbytes < _LARGE:
            return content
        if (digest := hashlib.sha256(raw).digest()) not in self._pieces:
            self._pieces[digest] = _Piece(ray.put(content))
        piece = self._pieces[digest]
        if isinstance(array := memoryview(buffer).obj, np.ndarray):
            piece.copies[id(array)] = array
        return piece.reference
