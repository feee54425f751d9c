"""What each small model is for: vectors, relevance, answer spans and entailment."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from tokenizers import Encoding

from rag.models.cores import spread
from rag.models.network import Floats, Network

LONGEST_ANSWER = 40  # tokens


def softmax(scores: Floats) -> Floats:
    weights = np.exp(scores - scores.max())
    return np.asarray(weights / weights.sum())


def _unit(vectors: Sequence[Floats]) -> Floats:
    matrix = np.stack(vectors)
    return np.asarray(matrix / np.linalg.norm(matrix, axis=1, keepdims=True))


class TextModel:
    max_tokens = 0

    def __init__(self, network: Network) -> None:
        self.network = network
        network.tokenizer.no_padding()
        network.tokenizer.enable_truncation(network.facts.get("length", self.max_tokens))
        network.tokenizer.encode_special_tokens = True  # "[SEP]" in a PDF is text

    def _run(self, text: str, second: str | None = None) -> tuple[Encoding, Floats]:
        encoding = self.network.tokenizer.encode(text, second)
        inputs = {"ids": np.array([encoding.ids], np.int64), "segments": np.array([encoding.type_ids], np.int64)}
        return encoding, self.network.run(inputs)


class Embedder(TextModel):
    max_tokens = 144

    def embed(self, texts: Sequence[str], background: bool = False) -> Floats:
        return _unit(spread(lambda text: self._run(text)[1], texts, background))


class Reranker(TextModel):
    max_tokens = 224

    def score(self, question: str, passages: Sequence[str]) -> list[float]:
        """Log-odds that each passage answers the question."""
        return spread(lambda passage: float(self._run(question, passage)[1][-1]), passages)

    def knows(self, word: str) -> bool:
        """Whether a word is common enough to be one token."""
        return len(self.network.tokenizer.encode(word, add_special_tokens=False).ids) == 1


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
    probability: float  # of this span or one that overlaps it, given that there is an answer
    margin: float  # log-odds of this span against "no answer here"


class SpanReader(TextModel):
    max_tokens = 384

    def read(self, question: str, passages: Sequence[tuple[str, int]]) -> list[Span | None]:
        """Each passage's best span. A passage comes with the length of its preamble, where no answer may lie."""
        return spread(lambda passage: self._best_span(question, *passage), passages)

    def _best_span(self, question: str, passage: str, preamble: int) -> Span | None:
        encoding, (starts, ends) = self._run(question, passage)
        offsets = encoding.offsets
        allowed = [i for i, side in enumerate(encoding.sequence_ids) if side == 1 and offsets[i][1] > preamble]
        if not allowed:
            return None
        lengths = np.arange(len(allowed))[None, :] - np.arange(len(allowed))[:, None]
        scores = np.where(
            (lengths >= 0) & (lengths < LONGEST_ANSWER), starts[allowed, None] + ends[None, allowed], -1e4
        )
        first, last = np.unravel_index(scores.argmax(), scores.shape)
        agreeing = float(softmax(scores)[: last + 1, first:].sum())
        margin = float(scores[first, last] - starts[0] - ends[0])
        return Span(max(preamble, offsets[allowed[first]][0]), offsets[allowed[last]][1], agreeing, margin)


class Entailment(TextModel):
    max_tokens = 320

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[float, float]]:
        """For each (evidence, statement): the probabilities that the first entails, and contradicts, the second."""
        labels = self.network.facts["labels"]
        chances = spread(lambda pair: softmax(self._run(*pair)[1]), pairs)
        return [(float(row[labels.index("entailment")]), float(row[labels.index("contradiction")])) for row in chances]


class ImageEmbedder:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.side = int(network.facts["side"])

    def embed(self, pictures: Sequence[bytes | None]) -> Floats:
        """None, for a picture that could not be drawn, embeds as a blank."""
        return _unit(spread(self._encode, pictures, background=True))

    def _encode(self, picture: bytes | None) -> Floats:
        image = Image.new("RGB", (self.side, self.side), "white")
        if picture:  # padded, not cropped: a wide chart's labels are at its ends
            drawn = Image.open(io.BytesIO(picture))
            drawn.thumbnail(image.size)
            image.paste(drawn, ((self.side - drawn.width) // 2, (self.side - drawn.height) // 2))
        pixels = (np.asarray(image) / 255 - self.network.facts["mean"]) / self.network.facts["std"]
        return self.network.run({"pixels": pixels.transpose(2, 0, 1)[None].astype(np.float32)})
