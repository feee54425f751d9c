"""The Chroma cache: content hashes and vectors, and no text.

Each document has a store of its own. Chroma leaves deleted vectors on disk, so that is the one way
to remove a document's for certain; it also confines damage to one document. Chroma is not safe
across processes, so a store is open only while its lock is held.

Chroma 1.5 writes uninitialised memory to its index files, where text and keys would be found.
So it runs in a process of its own, which is given no text and has its allocations zeroed.
"""

import os
import re
import shutil
from collections.abc import Collection, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import loky
import numpy as np
from filelock import FileLock

from rag.errors import StorageError
from rag.logs import log
from rag.models.network import Floats
from rag.processes import worker_process

BATCH = 2000
# Vectors are compared exactly, in NumPy, so Chroma's own graph is kept as cheap as it can be.
_NO_GRAPH: Any = {"hnsw": {"ef_construction": 4, "max_neighbors": 2}}


def chroma_settings() -> Any:
    from chromadb.config import Settings

    return Settings(anonymized_telemetry=False, _env_file=None)  # type: ignore[call-arg]


def collection_in(client: Any, name: str) -> Any:
    return client.get_or_create_collection(name, configuration=_NO_GRAPH, embedding_function=None)


def all_vectors(collection: Any) -> dict[str, Floats]:
    found: dict[str, Floats] = {}
    for offset in range(0, collection.count(), BATCH):
        rows = collection.get(include=["embeddings"], limit=BATCH, offset=offset)
        found.update(zip(rows["ids"], np.asarray(rows["embeddings"], np.float32), strict=True))
    return found


def _exchange(store: Path, space: str, keys: Sequence[str], vectors: Floats | None) -> dict[str, Floats]:
    """In Chroma's process: stores these vectors, or without any, returns all that are stored."""
    import chromadb
    from chromadb.api.shared_system_client import SharedSystemClient

    try:
        with chromadb.PersistentClient(store, chroma_settings()) as client:  # type: ignore[attr-defined]
            collection = collection_in(client, space)
            if vectors is None:
                return all_vectors(collection)
            collection.upsert(list(keys), vectors)
            return {}
    except Exception as error:  # damage surfaces as several unrelated types
        SharedSystemClient.clear_system_cache()
        shutil.rmtree(store, ignore_errors=True)
        raise StorageError(f"The vector cache in {store.parent} cannot be written: {error}") from None


@cache
def _process() -> loky.ProcessPoolExecutor:
    secrets = {name: "" for name in os.environ if name.startswith("PAGEWITNESS_") or re.search("KEY|TOKEN", name)}
    return worker_process(secrets | {"MALLOC_PERTURB_": "255"})  # glibc fills each new block with its complement


class VectorCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = FileLock(folder.with_suffix(".lock"))
        if not (mark := folder.with_suffix(".clean")).exists():  # older stores may hold other documents' text
            self.keep_only(())
            mark.touch()

    def _call(self, doc_id: str, space: str, keys: Sequence[str] = (), vectors: Floats | None = None) -> Any:
        with self._lock:
            for _ in range(2):
                try:
                    return _process().submit(_exchange, self._folder / doc_id, space, keys, vectors).result()
                except BrokenExecutor:
                    log.warning("Chroma's process died, and was replaced.")
                    _process.cache_clear()
            shutil.rmtree(self._folder / doc_id, ignore_errors=True)
        raise StorageError(f"The vector cache in {self._folder} crashed Chroma.")

    def load(self, doc_id: str, space: str) -> dict[str, Floats]:
        """Whatever is cached. A damaged store counts as empty, and is rebuilt."""
        if (self._folder / doc_id).exists():
            with suppress(StorageError):
                return dict(self._call(doc_id, space))
        return {}

    def store(self, doc_id: str, space: str, keys: Sequence[str], vectors: Floats) -> None:
        self._call(doc_id, space, keys, vectors)

    def keep_only(self, doc_ids: Collection[str]) -> None:
        with self._lock:
            for store in self._folder.glob("*"):
                if store.name not in doc_ids and re.fullmatch("[0-9a-f]{16}", store.name):
                    shutil.rmtree(store)
