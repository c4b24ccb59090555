"""Where an archive's files lie."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence

from benchgate.model.file_parts import File

_FILE_NAME = re.compile(r"[0-9-]{10}/[0-9a-f]{32}\.pb\.zst")


class Place(ABC):
    """A set of immutable files. Each call raises a `BenchgateError` if it cannot be reached."""

    title: str  # for messages, so without credentials

    def names(self) -> list[str]:
        """Returns the names of the archive's files, oldest first. Any other file there is not its own."""
        return sorted(filter(_FILE_NAME.fullmatch, self._list()))

    def require_started(self) -> None:  # noqa: B027
        """Raises for a place that lists as empty only because it is not there, and that the first write makes."""

    def require_writable(self) -> None:  # noqa: B027
        """Raises `Forbidden` if the place can tell beforehand that it would refuse a write."""

    @abstractmethod
    def read(self, names: Sequence[str]) -> Iterator[File]:
        """Yields files that `names` has listed."""

    @abstractmethod
    def write(self, files: Sequence[File], replacing: Collection[str] = ()) -> None:
        """Adds files beside those of any other writer, and only then removes the ones that they replace."""

    @abstractmethod
    def _list(self) -> Iterable[str]: ...
