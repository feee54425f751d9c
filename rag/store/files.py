"""The library's copies of its PDFs, named by content hash."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

import psutil

from rag.errors import BadFile, OverLimit


def identify(path: Path, name: str, max_mb: int) -> str:
    """The id that the file at `path` has, or would have, in any library."""
    try:
        if path.is_dir():
            raise BadFile(f"{name} is a folder, not a PDF. In Python, add_folder takes one.")
        size = path.stat().st_size
        if not size:
            raise BadFile(f"{name} is empty.")
        if size > max_mb * 2**20:
            raise OverLimit(f"{name} is {size / 2**20:,.0f} MB; the limit is {max_mb:,} MB.")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except FileNotFoundError:
        raise BadFile(f"{name} does not exist.") from None
    except (OSError, ValueError) as error:
        raise BadFile(f"{name} cannot be read: {getattr(error, 'strerror', error)}.") from None


def pdfs_in(folder: Path) -> list[Path]:
    """Those below it too, but none that is hidden, as the copies that macOS leaves beside a file are."""
    if not folder.is_dir():
        raise BadFile(f"{folder} is not a folder.")
    found = [path for path in sorted(folder.rglob("*.pdf", case_sensitive=False)) if path.is_file()]
    found = [path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts)]
    if not found:
        raise BadFile(f"{folder} holds no PDF.")
    return found


def free_name(name: str, taken: Collection[str]) -> str:
    """ "report (2).pdf", if there is a report.pdf already."""
    stem, suffix = os.path.splitext(name)
    numbered = (f"{stem} ({number}){suffix}" for number in count(2))
    return next(one for one in chain([name], numbered) if one not in taken)


def _name_of(process: psutil.Process) -> str:
    """A process number alone is used again, above all in a container."""
    with suppress(psutil.Error):
        return f"{process.pid}.{process.create_time():.0f}"
    return ""


class Files:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def path(self, doc_id: str) -> Path:
        return self._folder / f"{doc_id}.pdf"

    @contextmanager
    def incoming(self, source: Path) -> Iterator[Path]:
        """A copy that is safely on disk, and is deleted unless the caller moves it into place."""
        handle, name = tempfile.mkstemp(".part", f"tmp-{_name_of(psutil.Process())}-", dir=self._folder)
        try:
            with open(handle, "wb") as copy, source.open("rb") as original:
                shutil.copyfileobj(original, copy)
                copy.flush()
                os.fsync(copy.fileno())
            yield Path(name)
        finally:
            Path(name).unlink(missing_ok=True)

    def keep_only(self, doc_ids: Collection[str]) -> None:
        """Delete what a removal or a killed process left behind."""
        for path in self._folder.glob("*.pdf"):
            if path.stem not in doc_ids and re.fullmatch("[0-9a-f]{16}", path.stem):
                path.unlink()
        for path in self._folder.glob("tmp*.part"):
            if not any(f"-{_name_of(process)}-" in path.name for process in psutil.process_iter()):
                path.unlink(missing_ok=True)
