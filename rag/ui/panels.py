"""One request's view of one visitor's library, and each panel drawn from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rag import Answer, Document, Evidence, Library, samples
from rag.answer.suggestions import suggestions
from rag.exports import cited_places
from rag.models import hub
from rag.ui.desk import Desk
from rag.ui.drawing import PLAYERS, data_uri, draw
from rag.ui.fillings import Fillings
from rag.ui.model_choice import ModelChoice
from rag.ui.outbox import Updates
from rag.ui.turns import Turns
from rag.ui.uploads import Uploads
from rag.ui.visitors import is_loopback

Work = Iterator[Updates]


@dataclass(frozen=True)
class Click:
    """All that the browser may say. Ids in it are looked up in the visitor's own library and nowhere else."""

    action: str = ""
    page: str = ""  # the secret by which the server knows this page
    id: str = ""
    number: int = 0
    text: str = ""
    docs: str = ""  # the ids that are ticked on screen, with spaces between
    upload: str = ""
    password: str = ""
    kind: str = ""
    # Of a document:
    title: str = ""
    source: str = ""
    period: str = ""
    # Of an attack:
    passage: str = ""
    truth: str = ""
    seed: int = 0
    tuned: str = ""  # a tick box
    # Of a model's server:
    address: str = ""


def download(name: str, content: bytes, kind: str) -> Updates:
    return {"download": {"name": name, "uri": data_uri(content, kind)}}


def marked(places: Sequence[Evidence], current: int = 0, reveal: bool = False) -> Updates:
    """Has the reader mark these places, and turn to one. With `reveal`, it comes forward if it is out of sight."""
    marks = [{"doc": one.doc_id, "page": one.page, "boxes": one.boxes, "frame": one.bbox} for one in places]
    return {"show": {"places": marks, "current": current, "reveal": reveal}}


@dataclass(frozen=True)
class Visit:
    library: Library
    desk: Desk
    uploads: Uploads
    turns: Turns
    fillings: Fillings
    lasting: bool

    def is_busy(self) -> bool:
        """Whether a watched panel may change without a click."""
        filling = self.fillings.of(self.library, self.desk.choices.review)
        is_indexing = any(one.stage not in ("ready", "failed") for one in self.library.documents())
        return bool(is_indexing or hub.activity().text or (filling and filling.is_running))

    def watched(self) -> Updates:
        """The panels that are drawn whenever a page asks, and sent if they have changed."""
        documents, choice = self.library.documents(), ModelChoice.of(self.library.settings)
        ticked = self.desk.ticked(documents)
        has_example = any(one.sample and one.name == next(iter(samples.QUESTIONS)) for one in documents)
        host = "" if is_loopback(choice.host) else choice.host
        if host and not self.lasting:
            host = "the language model's server"
        panels = {
            "documents": draw("documents", documents=documents, ticked={one.id for one in ticked}),
            "intro": self._intro(documents),
            "review": self._review(ticked),
            "playground": draw("playground", has_example=has_example, ticked=ticked),
            "activity": draw("activity", activity=hub.activity()),
            "composer": draw("composer", host=host),
        }
        changed: Updates = {name: html for name, html in panels.items() if self.desk.drawn.get(name) != hash(html)}
        self.desk.drawn.update({name: hash(html) for name, html in panels.items()})
        return changed

    def _intro(self, documents: Sequence[Document]) -> str:
        document = next((one for one in documents if one.id == self.desk.introduced), None)
        index = document and self.library.retriever.index_of(document.id)
        return draw("intro", document=document, questions=suggestions(document, index)) if document and index else ""

    def _review(self, ticked: Sequence[Document]) -> str:
        review = self.library.review(name=self.desk.choices.review)
        filling, grid = self.fillings.of(self.library, review.name), review.grid()
        is_running = bool(filling and filling.is_running)
        rows = {document.id for document, _ in grid}
        return draw(
            "review",
            name=review.name,
            names=list(dict.fromkeys([*self.library.reviews(), review.name])),
            questions=review.questions,
            grid=grid,
            addable=sum(one.id not in rows for one in ticked),
            working=review.next_cell() if is_running else None,
            error=filling.error if filling else "",
        )

    def notices(self) -> Updates:
        return {"notices": draw("notices", errors=self.desk.errors, locked=self.desk.locked)}

    def dropzone(self) -> Updates:
        return {"dropzone": draw("dropzone", settings=self.library.settings, lasting=self.lasting)}

    def thread(self) -> Updates:
        ticked = self.desk.ticked(self.library.documents())
        examples = [question for one in ticked if one.sample for question in samples.QUESTIONS.get(one.name, ())]
        if not examples and len(ticked) > 1:
            examples = ["Compare these files"]
        elif not examples and ticked and (index := self.library.retriever.index_of(ticked[0].id)):
            examples = suggestions(ticked[0], index)
        chat = self.desk.chat(self.library)
        shown = {"answers": chat.answers, "is_new": not chat.unanswered, "examples": examples, "ticked": ticked}
        return {
            "thread": draw("thread", library=self.library, **shown),
            "conversations": draw("conversations", conversations=self.library.conversations(), current=chat.id),
        }

    def turn_to(self, answer: Answer | None) -> Updates:
        """The reader goes to this answer's places; or, if it has none and nothing is open, to a ticked document."""
        if answer and (places := cited_places(answer)):
            return marked(places)
        return {"show": {"otherwise": [one.id for one in self.desk.ticked(self.library.documents())][:1]}}

    def evidence(self, answer: Answer | None) -> Updates:
        return {"evidence": draw("evidence", answer=answer, library=self.library)}

    def trace(self, answer: Answer | None) -> Updates:
        is_played = answer is not None and answer.id in PLAYERS
        self.desk.traced = answer if is_played else None
        fakes = self.desk.report.fake_ids if is_played and self.desk.report else ()
        answers = self.desk.chat(self.library).answers
        return {"trace": draw("trace", answer=answer, answers=answers, fakes=fakes, library=self.library)}
