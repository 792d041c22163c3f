"""Finding a public data set's files: in a folder, inside its official archive, or by download."""

import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pyarrow as pa
from pyarrow import csv

from faircf.errors import InputError

DAMAGED = (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError)


@dataclass(frozen=True)
class Release:
    """A data set as its makers publish it."""

    name: str
    url: str
    folders: tuple[str, ...]  # what the archive unpacks to, then other names that are looked for
    ratings_file: str
    md5: str  # of the archive

    @property
    def archive(self) -> str:
        return self.url.rsplit("/", 1)[1]

    def locate(self, data_dir: str | Path | None) -> Path:
        """The folder or archive that holds the files, downloaded if need be."""
        named = data_dir or os.environ.get("FAIRCF_DATA")
        if named and (found := self._search(Path(named).expanduser())):
            return found
        if data_dir:
            raise InputError(
                f"--data-dir {data_dir} holds neither {self.ratings_file}, {self.folders[0]}/"
                f"{self.ratings_file} nor {self.archive}. Get {self.url} and put it there, or leave "
                "--data-dir out to download it."
            )
        return self._download()

    def _search(self, place: Path) -> Path | None:
        if place.is_file():
            return place
        for folder in (*(place / name for name in self.folders), place):
            if (folder / self.ratings_file).is_file():
                return folder
        return place / self.archive if (place / self.archive).is_file() else None

    def _download(self) -> Path:
        import pooch

        cache = Path(pooch.os_cache("faircf"))
        if (found := self._search(cache)) and found.is_dir():
            return found
        downloader = pooch.HTTPDownloader(timeout=30, chunk_size=2**20)
        try:
            return Path(
                pooch.retrieve(self.url, f"md5:{self.md5}", self.archive, cache, downloader=downloader)
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.name} could not be downloaded ({_cause(error)}). Get {self.url} and put it in "
                f"{cache}, or in a folder that you pass as --data-dir. --dataset demo needs no download."
            ) from error


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError):
        return "its checksum is wrong"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return (
            "the server's certificate has expired or is not trusted; behind a proxy that inspects traffic, "
            "set REQUESTS_CA_BUNDLE to your organisation's certificates"
        )
    response = getattr(error, "response", None)
    return type(error).__name__ if response is None else f"the server answered {response.status_code}"


def parse_fields(
    stream: IO[bytes], types: Mapping[str, pa.DataType], encoding: str = "utf8", skip_malformed: bool = False
) -> tuple[pa.Table, int]:
    """Tab-separated fields without a header, in which quotes are text, and the number of lines skipped."""
    skipped = 0

    def skip(_: object) -> str:
        nonlocal skipped
        skipped += 1
        return "skip"

    reader = csv.open_csv(
        stream,
        csv.ReadOptions(column_names=list(types), encoding=encoding, block_size=2**24, use_threads=False),
        csv.ParseOptions(
            delimiter="\t", quote_char=False, invalid_row_handler=skip if skip_malformed else None
        ),
        csv.ConvertOptions(column_types=dict(types)),
    )
    return reader.read_all(), skipped


@contextmanager
def open_member(place: Path, name: str) -> Iterator[IO[bytes]]:
    """One of a release's files, from its folder or straight from its archive, which is never unpacked."""
    try:
        with ExitStack() as stack:
            yield stack.enter_context(_open(stack, place, name))
    except (*DAMAGED, pa.ArrowException) as error:
        raise InputError(f"{name} cannot be read from {place}: {error}") from error


def _open(stack: ExitStack, place: Path, name: str) -> IO[bytes]:
    if place.is_dir():
        return (place / name).open("rb")
    if zipfile.is_zipfile(place):
        archive = stack.enter_context(zipfile.ZipFile(place))
        for path in archive.namelist():
            if Path(path).name == name:
                return archive.open(path)
    elif tarfile.is_tarfile(place):
        tar = stack.enter_context(tarfile.open(place))  # noqa: SIM115
        for member in tar:
            if member.isfile() and Path(member.name).name == name and (stream := tar.extractfile(member)):
                return stream
    else:
        raise OSError("it is not a folder, nor a whole zip or tar archive")
    raise FileNotFoundError("the archive has no such file")
