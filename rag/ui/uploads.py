"""Files between the browser's upload and the library. None stays longer than it must."""

import shutil
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rag import Library
from rag.errors import BadFile, OverLimit
from rag.store.files import identify

WAITING_SECONDS = 600  # for a password to be typed


class Uploads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._in_use: Counter[Path] = Counter()
        self._adding: Counter[tuple[Path, str]] = Counter()  # by library and document
        self._counting = threading.Lock()

    @contextmanager
    def claim(self, claimed: str, name: str) -> Iterator[Path]:
        """The browser names the path, so it must be shown to be an upload. Its folder's name cannot be guessed.

        The file is deleted once used, but kept after an error, such as a missing password.
        """
        path = Path(claimed.replace("\0", "")).resolve()
        if path.parent.parent != self.folder or not path.is_file():
            raise BadFile(f"The upload of {name} has expired. Add it again.")
        self._in_use[path] += 1
        try:
            yield path
            if self._in_use[path] == 1:  # Gradio stores two programs' equal files of one name once
                path.unlink(missing_ok=True)
        finally:
            self._in_use -= Counter([path])

    @contextmanager
    def room_in(self, library: Library, lasting: bool, path: Path, name: str) -> Iterator[None]:
        """Holds one of a visitor's places while a file is added, so that many at once cannot pass the limit."""
        most, place = (
            library.settings.visitor_uploads,
            (library.path, identify(path, name, library.settings.max_file_mb)),
        )
        with self._counting:
            taken = {one.id for one in library.documents() if not one.sample}
            taken |= {doc_id for folder, doc_id in (*self._adding, place) if folder == library.path}
            if not lasting and len(taken) > most:
                raise OverLimit(f"{name} was not added: a visitor may keep {most} documents.")
            self._adding[place] += 1
        try:
            yield
        finally:
            with self._counting:
                self._adding -= Counter([place])

    def sweep(self) -> None:
        for folder in self.folder.glob("*"):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > WAITING_SECONDS and not any(
                    p.parent == folder for p in self._in_use
                ):
                    shutil.rmtree(folder)
