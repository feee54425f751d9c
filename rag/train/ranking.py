"""The losses of the models that rank passages: the embedder, CLIP's text encoder and the reranker."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from rag.library import Library
from rag.models.encoders import Embedder, Reranker
from rag.models.modules import pools_first
from rag.models.network import Floats
from rag.retrieve.index import embedding_text
from rag.retrieve.sampler import excerpt
from rag.retrieve.scope import Hit
from rag.train import losses
from rag.train.adapters import Adapted
from rag.train.examples import Example

NEGATIVES = 2  # paragraphs, and as many images
# CLIP's cosines run from about 0.15 to 0.35, and the embedder's from 0 to 0.7. This puts them on one scale.
PICTURE_SCALE, PICTURE_FLOOR = 3.0, 0.15


@dataclass(frozen=True)
class Contrast:
    """A question with its gold item and negatives. A gold figure is two positives: its words and its picture."""

    question: str
    texts: Sequence[str]  # as embedded, the gold one first
    excerpts: Sequence[str]  # the same, as reranked
    pictures: Sequence[Floats] = ()  # from the cache, so the image encoder cannot learn
    gold_picture: bool = False  # whether the first of those is gold

    @property
    def size(self) -> int:
        return max(map(len, self.texts))


def contrast_of(example: Example, library: Library) -> Contrast | None:
    gold = example.gold
    if not gold or not (negatives := [hit for hit in example.negatives if hit.document == gold.document][:NEGATIVES]):
        return None
    is_figure = gold.element.kind == "figure"
    pictures = [_picture(hit, library) for hit in (*[gold] * is_figure, *example.figures[:NEGATIVES])]
    elements = [hit.element for hit in (gold, *negatives)]
    texts, excerpts = list(map(embedding_text, elements)), [excerpt(one, example.query) for one in elements]
    return Contrast(example.question, texts, excerpts, pictures, is_figure)


def _picture(figure: Hit, library: Library) -> Floats:
    retriever = library.retriever
    [index] = retriever.view([figure.document.id], english=True).scope.indexes
    vectors = retriever.shelf.vectors(figure.document.id, index, retriever.indexer.image_space)
    boxes = [(one.page, one.bbox) for one in map(index.passage, vectors.passages)]
    return np.asarray(vectors.matrix[boxes.index((figure.element.page, figure.element.bbox))])


def _embedded(embedder: Adapted, texts: list[str]) -> torch.Tensor:
    encoded = embedder.encode(texts, most=Embedder.max_tokens)
    states = embedder.model(**encoded)[0]
    return normalize(
        states[:, 0] if pools_first(embedder.folder) else (states * encoded["attention_mask"][..., None]).sum(1)
    )


def _picture_scores(clip_text: Adapted, contrast: Contrast) -> torch.Tensor:
    ids = clip_text.encode([contrast.question], most=clip_text.model.clip.context_length)["input_ids"]
    cosines = torch.from_numpy(np.stack(contrast.pictures)).to(ids.device) @ normalize(clip_text.model(ids), dim=0)
    return PICTURE_SCALE * (cosines - PICTURE_FLOOR)


def retrieval_loss(embedder: Adapted, clip_text: Adapted | None, batch: Sequence[Contrast]) -> torch.Tensor:
    """PDF-WuKong's L_rep. Without pictures it is MMCoQA's retrieval loss."""
    questions = _embedded(embedder, [one.question for one in batch])
    passages = _embedded(embedder, [text for one in batch for text in one.texts]).split(
        [len(one.texts) for one in batch]
    )
    rows, golds = [], []
    for one, question, own in zip(batch, questions, passages, strict=True):
        pictured = [_picture_scores(clip_text, one)] if clip_text and one.pictures else []
        rows.append(torch.cat([own @ question, *pictured]))
        golds.append(torch.zeros_like(rows[-1]))
        golds[-1][[0, len(own) * bool(pictured and one.gold_picture)]] = 1
    return losses.contrastive(pad_sequence(rows, True, losses.ABSENT).float(), pad_sequence(golds, True).float())


def rerank_loss(reranker: Adapted, batch: Sequence[Contrast]) -> torch.Tensor:
    questions, texts = zip(*((one.question, text) for one in batch for text in one.excerpts), strict=True)
    scores = reranker.model(**reranker.encode(list(questions), list(texts), most=Reranker.max_tokens)).logits[:, -1]
    rows = pad_sequence(list(scores.split([len(one.excerpts) for one in batch])), True, losses.ABSENT)
    return losses.choice(rows, torch.zeros(len(batch), dtype=torch.long, device=rows.device))
