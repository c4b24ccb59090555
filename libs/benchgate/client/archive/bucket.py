"""An archive in a bucket or a folder, under the repository's name."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from obstore import exceptions
from obstore.store import LocalStore, ObjectStore, from_url

from benchgate.client.archive.place import Place
from benchgate.errors import Forbidden, InvalidInput, Unavailable
from benchgate.model.file_parts import File

SCHEMES = ("s3", "gs", "az")
_AT_ONCE = 32
_RETRIES = 5
_RETRY_TIME = timedelta(seconds=30)


class Bucket(Place):
    def __init__(self, store: ObjectStore, title: str, repository: str, name: str) -> None:
        self._store, self.title = store, title
        parts = [*map(_path_part, repository.split("/")), *([f"@{_path_part(name)}"] if name else [])]
        self._prefix = "/".join(parts)  # several repositories may be given one place

    @classmethod
    def at_url(cls, url: str, repository: str, name: str) -> "Bucket":
        address = urlsplit(url)
        if address.scheme not in SCHEMES or address.username or address.query:
            raise InvalidInput(
                "--archive takes git, a folder, or s3://, gs:// or az:// with a bucket and a path; "
                "credentials come from the provider's own variables"
            )
        with _reaching(url):
            store = from_url(url, retry_config={"max_retries": _RETRIES, "retry_timeout": _RETRY_TIME})
        return cls(store, url, repository, name)

    def read(self, names: Sequence[str]) -> Iterator[File]:
        def read_one(name: str) -> File:
            return name, bytes(self._store.get(f"{self._prefix}/{name}").bytes())

        with _reaching(self.title), ThreadPoolExecutor(_AT_ONCE) as pool:
            for start in range(0, len(names), 4 * _AT_ONCE):  # so that few wait in memory
                yield from pool.map(read_one, names[start : start + 4 * _AT_ONCE])

    def write(self, files: Sequence[File], replacing: Collection[str] = ()) -> None:
        with _reaching(self.title):
            for name, data in files:  # two writers of one name write the same bytes
                self._store.put(f"{self._prefix}/{name}", data)
            for name in replacing:
                self._store.delete(f"{self._prefix}/{name}")

    def _list(self) -> Iterable[str]:
        with _reaching(self.title):
            listed = self._store.list(self._prefix).collect()
        return (each["path"].removeprefix(f"{self._prefix}/") for each in listed)


class Folder(Bucket):
    def __init__(self, folder: Path, repository: str, name: str) -> None:
        self._folder, self.title = folder, str(folder)
        if not folder.parent.is_dir():
            self.require_started()
        super().__init__(LocalStore(folder.parent), self.title, repository, name)
        self._prefix = f"{folder.name}/{self._prefix}"

    def require_started(self) -> None:
        # A share that is not mounted, or a mistyped name, must not pass for an empty history.
        if not self._folder.is_dir():
            raise Unavailable(
                f"the archive's folder {self._folder} does not exist; check its name, or make it"
            )


def _path_part(text: str) -> str:
    """Returns any text as one folder's name, which no other text has."""
    return re.sub(r"[^\w.-]|^\.|^$", lambda found: f"={found[0].encode().hex()}=", text, flags=re.ASCII)


@contextmanager
def _reaching(title: str) -> Iterator[None]:
    try:
        yield
    except (exceptions.BaseError, OSError) as error:
        said = str(error).partition("\n\nDebug source")[0]
        if isinstance(error, exceptions.PermissionDeniedError | exceptions.UnauthenticatedError):
            raise Forbidden(f"the archive {title} refused ({said}); check the job's credentials") from error
        raise Unavailable(
            f"cannot reach the archive {title} ({said}); check its name and credentials, and try again"
        ) from error
