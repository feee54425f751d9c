"""One request's view of one visitor's library, and each panel drawn from it."""

from dataclasses import dataclass

from rag import Answer, Evidence, Library, RagError, samples
from rag.models import hub
from rag.ui.desk import Desk
from rag.ui.drawing import PAGE_PIXELS, data_uri, draw
from rag.ui.uploads import Uploads

Updates = dict[str, object]  # by the name of a component


@dataclass(frozen=True)
class Visit:
    library: Library
    desk: Desk
    uploads: Uploads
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
        return {
            "thread": draw("thread", answers=chat.answers, examples=examples, ticked=ticked, library=self.library),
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
        return {"trace": draw("trace", answer=answer, answers=self.desk.chat(self.library).answers)}

    def conversation(self) -> Updates:
        answers = self.desk.chat(self.library).answers
        return self.thread() | {"live": ""} | self.focus(answers[-1] if answers else None)
