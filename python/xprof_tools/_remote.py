"""Lists, fetches and uploads URLs with fsspec, which is imported at the first one."""

import contextlib
import datetime
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from xprof_tools import _native
from xprof_tools._errors import Error, FileError, UsageError

StrPath = str | os.PathLike[str]
Item = TypeVar("Item")
Result = TypeVar("Result")

REQUESTS_AT_ONCE = 16
COLONS_MASK = "\0"
# These list a whole tree in pages. fsspec's own find() passes over folders that it cannot list.
FLAT_PROTOCOLS = {"s3", "gs"}
# Under these names, a file system gives something that changes with a file's content.
VERSION_KEYS = ("ETag", "etag", "generation", "md5Hash", "crc32c")
TIME_KEYS = ("LastModified", "mtime", "updated", "last_modified", "created")


class ListedFile(NamedTuple):
    relative_path: str
    size_bytes: int
    modified_ns: int
    version: str


class NotFoundError(FileError):
    """Nothing is at or below the URL."""


def as_text(path: StrPath) -> str:
    text = os.fsdecode(path).removeprefix("file://").removeprefix("local://")
    if "\0" in text:
        raise UsageError(f"a path cannot hold a null character, as {text!r} does")
    return text


def anchored(path: StrPath) -> str:
    """It means the same after the working folder has changed."""
    text = as_text(path)
    return text if text in ("", "-") or _native.is_url(text) else os.path.join(os.getcwd(), text)


def join(url: str, *names: str) -> str:
    return "/".join([url.removesuffix("/"), *(name for name in names if name != ".")])


def in_parallel(call: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    items = list(items)
    if len(items) < 2:
        return [call(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list(pool.map(call, items))


def _modified_ns(info: Mapping[str, Any]) -> int:
    time = next((info[key] for key in TIME_KEYS if info.get(key)), 0)
    if isinstance(time, datetime.datetime):
        time = time.timestamp()
    return int(time * 1e9) if isinstance(time, int | float) else 0


def _listed(relative_path: str, info: Mapping[str, Any]) -> ListedFile:
    size_bytes = int(info.get("size") or 0)
    token = next((info[key] for key in VERSION_KEYS if info.get(key)), None)
    version = "" if token is None else f"{size_bytes} {token}"
    return ListedFile(relative_path, size_bytes, _modified_ns(info), version)


def _is_flat(system: Any) -> bool:
    protocols = [system.protocol] if isinstance(system.protocol, str) else system.protocol
    return not FLAT_PROTOCOLS.isdisjoint(protocols)


def _files_below(system: Any, top: str) -> Iterator[Mapping[str, Any]]:
    if _is_flat(system):
        yield from system.find(top, detail=True).values()
        return
    folders, seen = [top], {top}
    while folders:
        for info in system.ls(folders.pop(), detail=True):
            name = info["name"].rstrip("/")
            if info["type"] != "directory":
                yield info
            elif name not in seen and name.startswith(top):
                seen.add(name)
                folders.append(name)


class Store:
    """Every method raises our own errors, which start with the URL."""

    def __init__(self, options: Mapping[str, Any] | None = None, output_url: str = "") -> None:
        """Listings leave out what a batch may have written below `output_url`."""
        self._options = dict(options or {})
        self._output_url = output_url

    @contextlib.contextmanager
    def _open(self, url: str, action: str) -> Iterator[tuple[Any, str]]:
        try:
            import fsspec.core
        except ImportError as error:
            raise UsageError(f"{url}: URLs need xprof-tools with its extra [remote]") from error
        try:
            # A "::" after the last scheme is part of a name, and chains no file systems.
            start, _, name = url.rpartition("://")
            masked = f"{start}://{name.replace('::', COLONS_MASK)}"
            system, path = fsspec.core.url_to_fs(masked, **self._options)
            yield system, path.replace(COLONS_MASK, "::")
        except Error:
            raise
        except FileNotFoundError as error:
            raise NotFoundError(f"{url}: cannot {action}: it does not exist") from error
        except Exception as error:  # Each file system has errors of its own.
            cause = str(error) or type(error).__name__
            raise FileError(f"{url}: cannot {action}: {cause}") from error

    def list_files(self, url: str) -> list[ListedFile]:
        with self._open(url, "list it") as (system, path):
            system.invalidate_cache()
            top = path.rstrip("/")
            itself = system.info(top or path)
            is_file = itself["type"] != "directory" and not url.endswith("/")
            # Some tools mark a folder of a bucket by an empty object with its name.
            if is_file and (itself.get("size") or not _is_flat(system)):
                return [_listed("", itself)]
            files = [
                _listed(info["name"][len(top) :].lstrip("/"), info)
                for info in _files_below(system, top or path)
                if info["type"] != "directory" and not info["name"].endswith("/")
            ]
        below = [file for file in files if file.relative_path]
        if is_file and not below:
            return [_listed("", itself)]
        return [file for file in below if not self._is_output(join(url, file.relative_path))]

    def _is_output(self, url: str) -> bool:
        is_below = url.startswith(join(self._output_url, ""))
        return is_below and _native.is_output_name(url.rpartition("/")[2])

    def overlap(self, url: str, other_url: str) -> bool:
        """Whether one lies within the other, however they are spelled."""
        with (
            self._open(url, "open it") as (system, path),
            self._open(other_url, "open it") as other,
        ):
            shorter, longer = sorted((join(path, ""), join(other[1], "")), key=len)
            return type(system) is type(other[0]) and longer.startswith(shorter)

    def check_bucket(self, url: str) -> None:
        """A folder need not exist to be written to, but its bucket must."""
        with self._open(url, "find its bucket") as (system, path):
            if _is_flat(system):
                system.info(path.partition("/")[0])

    def read(self, url: str, most_bytes: int | None = None) -> bytes:
        with self._open(url, "read it") as (system, path):
            return bytes(
                system.cat_file(path, start=None if most_bytes is None else 0, end=most_bytes)
            )

    def heads(self, urls: Iterable[str], most_bytes: int) -> list[bytes]:
        def head(url: str) -> bytes:
            try:
                return self.read(url, most_bytes)
            except NotFoundError:
                return b""  # Jobs remove old checkpoints at any time.

        return in_parallel(head, urls)

    def fetch(self, url: str, version: str) -> int:
        """Gives the descriptor of a temporary copy that has no name. The caller closes it."""
        with self._open(url, "fetch it") as (system, path), tempfile.TemporaryFile() as copy:
            system.get_file(path, f"/dev/fd/{copy.fileno()}")
            system.invalidate_cache()
            # Otherwise the cache would keep its figures under another file's version.
            if version and _listed("", system.info(path)).version != version:
                raise FileError(f"{url}: it changed while it was being read. Try again.")
            return os.dup(copy.fileno())

    def upload(self, local_path: str, url: str) -> None:
        with self._open(url, "write it") as (system, path):
            if not _is_flat(system):
                system.makedirs(system._parent(path), exist_ok=True)
            system.put_file(local_path, path)

    def remove(self, url: str) -> None:
        with contextlib.suppress(NotFoundError), self._open(url, "remove it") as (system, path):
            system.rm_file(path)

    def exists(self, url: str) -> bool:
        try:
            return bool(self.list_files(url))
        except NotFoundError:
            return False

    @contextlib.contextmanager
    def writing(self, target: StrPath) -> Iterator[str]:
        """Gives a local path to write. For a URL, that file is uploaded if the block succeeds."""
        url = as_text(target)
        if not _native.is_url(url):
            yield url
            return
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "output.gz" if url.endswith(".gz") else "output")
            yield path
            self.upload(path, url)
