"""From a reader's inputs to vectors: a chunk at a time, and from a large pool only a sample."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Self

from torch import Tensor

from fsl_core.errors import InputError, UnusableError
from fsl_core.progress import progress

MOST_UNLABELLED, SAMPLE = 1_000_000, 5_000  # in a pool; and of those, how many are encoded and used
Stored = dict[str, Tensor]  # what is kept of the examples, a row for each. Holds at least "vectors".


class InputReader(ABC):
    _chunk: ClassVar[int]  # inputs encoded at once

    @abstractmethod
    def _inputs(self, X: Any) -> Sequence[Any]:
        """The inputs as a list."""

    @abstractmethod
    def _read(self, source: Any, position: int) -> Any:
        """One input, ready for `_encode`. Raises `UnusableError` for one that cannot be classified."""

    @abstractmethod
    def _encode(self, inputs: Sequence[Any]) -> Stored:
        """Takes one or more results of `_read`."""

    @abstractmethod
    def _key(self, read: Any) -> int:
        """Equal for copies of a result of `_read`."""

    def _query(self, source: Any, position: int, alone: bool) -> tuple[Self, Any]:
        """Like `_read`, with the classifier that is to answer: this one, if it must work `alone`."""
        return self, self._read(source, position)

    def _can_encode(self, read: Any) -> bool:
        return True

    def _stored_vectors(self, inputs: Sequence[Any]) -> Tensor:
        """Vectors that stay valid when examples are added. `_for_the_head` turns them into those of `_encode`."""
        return self._encode(inputs)["vectors"]

    def _example(self, source: Any, position: int) -> Any:
        with at_position(position):
            return self._read(source, position)

    def _chunks(self, inputs: Sequence[Any], title: str = "Encoding") -> Iterator[list[tuple[Any, int]]]:
        """Each input with its position, a chunk at a time."""
        if len(inputs) == 1:  # even a bar that never shows would slow one query
            yield [(inputs[0], 0)]
            return
        with progress(title, len(inputs)) as bar:
            size = self._chunk if bar.disable else max(1, self._chunk // 8)  # so that a bar on show moves
            for first in range(0, len(inputs), size):
                chunk = [(source, at) for at, source in enumerate(inputs[first : first + size], first)]
                yield chunk
                bar.update(len(chunk))

    def _sample(self, inputs: Sequence[Any], without: Collection[int] = ()) -> dict[int, tuple[int, Any]]:
        """Keys to positions and read inputs. A key is a hash, so the lowest are a fair sample, in any order."""
        if len(inputs) > MOST_UNLABELLED:
            raise InputError(f"the pool has {len(inputs):,} inputs, and the limit is {MOST_UNLABELLED:,}")
        usable: dict[int, tuple[int, Any]] = {}
        for chunk in self._chunks(inputs, "Reading"):
            for source, position in chunk:
                with suppress(UnusableError):
                    if (key := self._key(read := self._read(source, position))) not in without:
                        usable.setdefault(key, (position, read))
            usable = dict(sorted(usable.items())[:SAMPLE])
        return usable

    def _encoded_once(self, reads: dict[int, Any], known: dict[int, Tensor]) -> dict[int, Tensor]:
        """Stored vectors, by key, of those inputs that the encoder can read."""
        new = {}
        for key, read in reads.items():
            if key not in known and self._can_encode(read):
                new[key] = read
        parts = (self._stored_vectors([read for read, _ in chunk]) for chunk in self._chunks(list(new.values())))
        known = known | dict(zip(new, (vector.clone() for part in parts for vector in part), strict=True))
        return {key: known[key] for key in reads if key in known}


@contextmanager
def at_position(position: int) -> Iterator[None]:
    try:
        yield
    except UnusableError as error:
        error.position = position
        raise
