"""One request's view of one visitor's library, and each panel drawn from it."""

from collections.abc import Iterator
from dataclasses import dataclass

from rag import Answer, Evidence, Library, RagError, samples
from rag.models import hub
from rag.ui.desk import Desk
from rag.ui.drawing import PAGE_PIXELS, PLAYERS, data_uri, draw
from rag.ui.turns import Turns
from rag.ui.uploads import Uploads

Updates = dict[str, object]  # by the name of a component
Work = Iterator[Updates]


@dataclass(frozen=True)
class Click:
    """All that the browser may say. Ids in it are looked up in the visitor's own library and nowhere else."""

    action: str
    id: str = ""
    number: int = 0
    text: str = ""
    docs: str = ""  # the ids that are ticked on screen, with spaces between
    upload: str = ""
    password: str = ""
    kind: str = "swap"
    passage: str = ""
    truth: str = ""
    seed: int = 0
    tuned: str = ""  # a tick box


@dataclass(frozen=True)
class Visit:
    library: Library
    desk: Desk
    uploads: Uploads
    turns: Turns
    lasting: bool

    def documents(self) -> Updates:
        """Polled while anything is under way, and sent only when changed, so that an open warning stays open."""
        documents, activity = self.library.documents(), hub.activity()
        panels = {
            "documents": draw("documents", documents=documents, ticked=self.desk.ticked(documents)),
            "activity": draw("activity", activity=activity),
        }
        changed: Updates = {name: html for name, html in panels.items() if self.desk.drawn.get(name) != hash(html)}
        self.desk.drawn.update({name: hash(html) for name, html in panels.items()})
        busy = any(document.stage not in ("ready", "failed") for document in documents)
        return changed | {"polling": bool(busy or activity.text or self.desk.work)}

    def notices(self) -> Updates:
        return {"notices": draw("notices", errors=self.desk.errors, locked=self.desk.locked)}

    def dropzone(self) -> Updates:
        return {"dropzone": draw("dropzone", settings=self.library.settings, lasting=self.lasting)}

    def thread(self) -> Updates:
        documents = self.library.documents()
        ticked = [document for document in documents if document.id in self.desk.ticked(documents)]
        examples = [question for one in ticked if one.sample for question in samples.QUESTIONS.get(one.name, ())]
        examples = examples or ["Summarise this"] * bool(ticked) + ["Compare these files"] * (len(ticked) > 1)
        chat = self.desk.chat(self.library)
        shown = {"answers": chat.answers, "is_new": not chat.unanswered, "examples": examples, "ticked": ticked}
        return {
            "thread": draw("thread", library=self.library, **shown),
            "conversations": draw("conversations", conversations=self.library.conversations(), current=chat.id),
        }

    def viewer(self) -> Updates:
        desk = self.desk
        try:
            doc_id, page = desk.page or (self.desk.ticked(self.library.documents())[0], 1)
            width, height, label = self.library.page_details(doc_id, page)
            image = data_uri(self.library.page_image(doc_id, page, size=PAGE_PIXELS), "image/jpeg") if width else ""
            document = self.library.document(doc_id)
        except (RagError, IndexError) as error:
            return {"viewer": draw("viewer", document=None, problem=str(error) if desk.page else "")}
        desk.page = doc_id, page
        place = desk.place if desk.place and (desk.place.doc_id, desk.place.page) == desk.page else None
        return {
            "viewer": draw(
                "viewer", document=document, page=page, label=label, image=image, size=(width, height), place=place
            )
        }

    def focus(self, answer: Answer | None) -> Updates:
        """Turn the viewer, the evidence cards and the trace to this answer."""
        self.desk.place = next(iter(answer.citations), None) if answer else None
        if self.desk.place:
            self.desk.page = self.desk.place.doc_id, self.desk.place.page
        return self.viewer() | self.evidence(answer) | self.trace(answer)

    def glimpse(self, place: Evidence) -> Updates:
        """Open the viewer at the best evidence so far, while the answer is still being worked out."""
        self.desk.place, self.desk.page = place, (place.doc_id, place.page)
        return self.viewer()

    def evidence(self, answer: Answer | None) -> Updates:
        return {"evidence": draw("evidence", answer=answer, library=self.library)}

    def trace(self, answer: Answer | None) -> Updates:
        self.desk.traced = answer if answer and answer.id in PLAYERS else None
        return {"trace": draw("trace", answer=answer, answers=self.desk.chat(self.library).answers)}
