"""What the writer is given to read: the pieces that bear most on a question, the best of them as a whole."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rag.language.words import is_english
from rag.models.registry import Models
from rag.retrieve.pieces import Excerpt, pieces_of, whole_of
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit, Scope

PASSAGES = 24  # that are cut into pieces
MOST_PIECES = 90
RERANKER = 0.9  # its weight, beside the score of a piece's passage
ROOM = 2800  # bytes
ROOM_WHEN_SURE = 1800
SURE = 3.0  # the reranker's log-odds


def ranked_pieces(query: Query, hits: Sequence[Hit], models: Models) -> list[Excerpt]:
    pieces = [piece for hit in hits for piece in pieces_of(hit) if piece.text][:MOST_PIECES]
    texts = [piece.text for piece in pieces]
    english = query.english and sum(map(is_english, texts)) > 0.7 * len(texts)
    relevance = models.reranker(english).score(query.searched, texts) if texts else []
    scored = [
        replace(piece, score=piece.hit.score + RERANKER * odds, relevance=odds)
        for piece, odds in zip(pieces, relevance, strict=True)
    ]
    return sorted(scored, key=lambda piece: (-piece.score, piece.text))


def packed(groups: Iterable[Sequence[Excerpt]], room: int) -> list[Excerpt]:
    """As many of the groups as fit, in their order, with the pieces of one passage put together."""
    chosen: dict[int, Excerpt] = {}
    for group in groups:
        grown = {one.hit.number: chosen.get(one.hit.number, one).joined(one.spans) for one in group}
        size = sum(len(one.text.encode()) for one in (chosen | grown).values())
        if size <= room or not chosen:
            chosen |= grown
        elif size > 1.1 * room and len(chosen) > 2:
            break
    return list(chosen.values())


def evidence_from(pieces: Sequence[Excerpt], scope: Scope, wholes: int) -> list[Excerpt]:
    """Reading the prompt is most of an answer's time, so there is less of it when the best piece is clearly right."""
    room = ROOM_WHEN_SURE if wholes == 1 and pieces and pieces[0].relevance > SURE else ROOM
    groups = (
        [whole_of(piece, scope)] * (rank < wholes) + [[piece]] for rank, piece in enumerate(pieces[: wholes + 20])
    )
    return packed((group for options in groups for group in options), room)
