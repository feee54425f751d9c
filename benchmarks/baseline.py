"""The stack that tutorials teach: pypdf, LangChain's splitter, MiniLM, Chroma's top 4 and Flan-T5-base."""

import uuid
from collections.abc import Callable
from typing import Any

import chromadb
import pypdf
from langchain_text_splitters import RecursiveCharacterTextSplitter
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from rag.models.generation import Generator, Message, Stop
from rag.models.prompts import abstains, answering
from rag.models.seq2seq import ANSWER_TOKENS, MAX_TOKENS
from rag.records import Answer

GENERATOR = "google/flan-t5-base"
WRITTEN_TOKENS = 256


class Baseline:
    """With a `writer`, that model answers in place of Flan-T5, from the same four chunks."""

    def __init__(self, writer: Generator | None = None) -> None:
        self._writer = writer
        self._splitter = RecursiveCharacterTextSplitter(chunk_size=1000, chunk_overlap=200)
        self._embedder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
        self._tokenizer = AutoTokenizer.from_pretrained(GENERATOR, truncation_side="left")
        self._generator = AutoModelForSeq2SeqLM.from_pretrained(GENERATOR, dtype="float32")
        client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
        self._chunks: Any = client.create_collection(uuid.uuid4().hex, embedding_function=None)

    def add(self, path: str) -> str:
        doc, pages = uuid.uuid4().hex, enumerate(pypdf.PdfReader(path).pages, 1)
        chunks = [(number, text) for number, page in pages for text in self._splitter.split_text(page.extract_text())]
        for start in range(0, len(chunks), 5000):
            batch = chunks[start : start + 5000]
            texts = [text.encode(errors="replace").decode() for _, text in batch]
            self._chunks.add(
                [f"{doc}-{start + index}" for index in range(len(batch))],
                self._embedder.encode(texts),
                [{"doc": doc, "page": number} for number, _ in batch],
                texts,
            )
        return doc

    def _query(self, question: str, docs: list[str], k: int) -> Any:
        return self._chunks.query(self._embedder.encode([question]), n_results=k, where={"doc": {"$in": docs}})

    def pages(self, question: str, docs: list[str]) -> list[int]:
        return [chunk["page"] for chunk in self._query(question, docs, 60)["metadatas"][0]]

    def _write(self, prompt: str) -> str:
        encoded = self._tokenizer(prompt, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
        [tokens] = self._generator.generate(**encoded, max_new_tokens=ANSWER_TOKENS)
        return self._tokenizer.decode(tokens, skip_special_tokens=True).strip()

    def conversation(self, docs: list[str]) -> Callable[[str], Answer]:
        previous = ""

        def ask(question: str) -> Answer:
            nonlocal previous
            asked, previous = f"{previous} {question}".strip(), question
            prompt = answering(asked, self._query(asked, docs, 4)["documents"][0])
            if self._writer:
                text = "".join(self._writer.stream([Message("user", prompt)], WRITTEN_TOKENS, Stop()))
            else:
                text = self._write(prompt)
            if abstains(text):
                return Answer(question, asked, "Unanswerable.", "not_found")
            return Answer(question, asked, text, "verified", text)  # whatever it says, it states

        return ask
