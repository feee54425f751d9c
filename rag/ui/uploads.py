"""Files between the browser's upload and the library. None stays longer than it must."""

import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rag.errors import BadFile

WAITING_SECONDS = 600  # for a password to be typed


class Uploads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._in_use: Counter[Path] = Counter()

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
            path.unlink(missing_ok=True)
        finally:
            self._in_use -= Counter([path])

    def sweep(self) -> None:
        for folder in self.folder.glob("*"):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > WAITING_SECONDS and not any(
                    p.parent == folder for p in self._in_use
                ):
                    shutil.rmtree(folder)
