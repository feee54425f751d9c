"""The vector cache on a Chroma server, which several processes and libraries may share.

A collection is named by a document's content and the vector space, so whoever adds the same PDF
again finds its vectors there. A library keeps a marker for each collection that it uses: it may
delete those, and no others.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from rag.errors import StorageError
from rag.models.network import Floats
from rag.retrieve.vectors import all_vectors, chroma_settings, collection_in
from rag.settings import Settings

TIMEOUT_SECONDS = 20


@cache
def _connected(url: str, token: str) -> Any:
    import chromadb
    import httpx

    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # Chroma's client would wait for ever on a server that has hung, and has no setting for it.
    httpx.get(f"{url}/api/v2/heartbeat", headers=headers, timeout=TIMEOUT_SECONDS).raise_for_status()
    client: Any = chromadb.HttpClient(url, headers=headers, settings=chroma_settings())
    client._server._session.timeout = TIMEOUT_SECONDS
    return client


class SharedVectorCache:
    def __init__(self, markers: Path, settings: Settings) -> None:
        assert settings.chroma
        self._markers, self._token = markers, settings.chroma_token.get_secret_value()
        self._url, self._host = str(settings.chroma).rstrip("/"), f"{settings.chroma.host}:{settings.chroma.port}"

    @contextmanager
    def _client(self) -> Iterator[Any]:
        try:
            yield _connected(self._url, self._token)
        except Exception as error:  # Chroma raises plain Exceptions, too
            raise StorageError(
                f"The Chroma server at {self._host} cannot be used ({type(error).__name__}). "
                "Check that it is running, and PAGEWITNESS_CHROMA."
            ) from error

    def _collection(self, client: Any, doc_id: str, space: str) -> Any:
        self._markers.mkdir(exist_ok=True)
        (self._markers / f"{doc_id}.{space}").touch()
        return collection_in(client, f"{doc_id}.{space}")

    def load(self, doc_id: str, space: str) -> dict[str, Floats]:
        with self._client() as client:
            return all_vectors(self._collection(client, doc_id, space))

    def store(self, doc_id: str, space: str, keys: Sequence[str], vectors: Floats) -> None:
        with self._client() as client:
            self._collection(client, doc_id, space).upsert(list(keys), vectors)

    def keep_only(self, doc_ids: Collection[str]) -> None:
        """If the server is down, the markers stay, and this is tried again when the library is next opened."""
        if unwanted := [marker for marker in self._markers.glob("*.*") if marker.stem not in doc_ids]:
            from chromadb.errors import NotFoundError

            with suppress(StorageError), self._client() as client:
                for marker in unwanted:
                    with suppress(NotFoundError):
                        client.delete_collection(marker.name)
                    marker.unlink(missing_ok=True)
