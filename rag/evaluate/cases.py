"""The evaluation format: one JSON object to a line, with PDF paths relative to the file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rag.errors import BadFile
from rag.records import Kind

Value = str | int | float
Gold = Value | list[Value]  # a list is one answer with several parts


class _Row(msgspec.Struct, forbid_unknown_fields=True):
    question: str
    docs: list[str] | str = []
    doc: str | None = None
    answers: list[Gold] | None = None
    must: list[list[Value]] | None = None
    never: list[Value] = []
    answer: str = ""  # for whoever reads the file
    pages: list[int] = []
    conversation: str | None = None
    clarify: bool = False
    tags: list[str] = []
    kind: str | None = None
    rewrite: str | None = None
    standalone: str | None = None
    fakes: list[str] = []


@dataclass(frozen=True)
class Case:
    question: str
    docs: tuple[str, ...]
    answers: tuple[Gold, ...]  # any one is right; none means that the documents do not say
    pages: tuple[int, ...] = ()
    conversation: str | None = None
    clarify: bool = False
    tags: tuple[str, ...] = ()
    kind: Kind | None = None  # of the evidence
    rewrite: str | None = None  # a follow-up as it would stand alone
    fakes: tuple[str, ...] = ()  # passages that give a false answer
    must: tuple[tuple[str, ...], ...] | None = None  # a useful reply holds one of each group; none, that it is silent
    never: tuple[str, ...] = ()

    @property
    def answerable(self) -> bool:
        return bool(self.answers or self.must)

    @property
    def whole(self) -> str:
        return self.rewrite or self.question

    @property
    def is_follow_up(self) -> bool:
        return self.whole.split() != self.question.split()


def _case(row: _Row, docs: tuple[str, ...]) -> Case:
    """Beside `must`, `kind` is the kind of question, and is one more tag."""
    fields = msgspec.structs.asdict(row) | {"docs": docs, "answers": row.answers or ()}
    fields |= {"rewrite": row.rewrite or row.standalone, "never": [str(text) for text in row.never]}
    if row.must is not None:
        fields |= {"must": [[str(text) for text in group] for group in row.must], "kind": None}
        fields["tags"] = [*row.tags, *filter(None, [row.kind])]
    return msgspec.convert(fields, Case)


def read_cases(path: Path, for_training: bool = False, documents: Path | None = None) -> list[Case]:
    """For training, a turn of a conversation that has its `rewrite` needs no PDF."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise BadFile(f"{path} cannot be read as UTF-8 text: {getattr(error, 'strerror', error)}.") from None
    cases = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = msgspec.json.decode(line, type=_Row)
            names = [*filter(None, [row.doc]), *([row.docs] if isinstance(row.docs, str) else row.docs)]
            docs = tuple(str((documents or path.parent) / name) for name in names)
            cases.append(_case(row, docs))
        except msgspec.DecodeError as error:
            raise BadFile(f"{path.name}, line {number}: {error}.") from None
        if row.answers is None and row.must is None:
            raise BadFile(f"{path.name}, line {number}: it needs `answers` or `must`.")
        if not (docs or (for_training and row.rewrite and row.conversation)) or not row.question.strip():
            raise BadFile(f"{path.name}, line {number}: it needs a question and at least one PDF.")
        for doc in docs:
            if not Path(doc).is_file():
                raise BadFile(f"{path.name}, line {number}: {doc} does not exist.")
        if min(row.pages, default=1) < 1:
            raise BadFile(f"{path.name}, line {number}: pages count from 1.")
    if not cases:
        raise BadFile(f"{path.name} has no questions.")
    return cases


def write_cases(cases: Sequence[Case], path: Path) -> None:
    path.write_bytes(msgspec.json.Encoder().encode_lines(cases))
