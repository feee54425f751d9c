"""The Chroma cache: content hashes and vectors, and no text.

Each document has a store of its own. Chroma leaves deleted vectors on disk, so that is the one way
to remove a document's for certain; it also confines damage to one document. Chroma is not safe
across processes, so a store is open only while its lock is held.
"""

import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from rag.errors import StorageError
from rag.models.network import Floats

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


class VectorCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = FileLock(folder.with_suffix(".lock"))

    @contextmanager
    def _collection(self, doc_id: str, space: str) -> Iterator[Any]:
        import chromadb
        from chromadb.api.shared_system_client import SharedSystemClient

        with self._lock:
            try:
                with chromadb.PersistentClient(self._folder / doc_id, chroma_settings()) as client:  # type: ignore[attr-defined]
                    yield collection_in(client, space)
            except Exception as error:  # damage surfaces as several unrelated types
                SharedSystemClient.clear_system_cache()
                shutil.rmtree(self._folder / doc_id, ignore_errors=True)
                raise StorageError(f"The vector cache in {self._folder} cannot be written: {error}") from error

    def load(self, doc_id: str, space: str) -> dict[str, Floats]:
        """Whatever is cached. A damaged store counts as empty, and is rebuilt."""
        if (self._folder / doc_id).exists():
            with suppress(StorageError), self._collection(doc_id, space) as collection:
                return all_vectors(collection)
        return {}

    def store(self, doc_id: str, space: str, keys: Sequence[str], vectors: Floats) -> None:
        with self._collection(doc_id, space) as collection:
            collection.upsert(list(keys), vectors)

    def keep_only(self, doc_ids: Collection[str]) -> None:
        with self._lock:
            for store in self._folder.glob("*"):
                if store.name not in doc_ids and re.fullmatch("[0-9a-f]{16}", store.name):
                    shutil.rmtree(store)
