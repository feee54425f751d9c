"""CoV-RAG's loop. Readers take turns, cheapest first, until an answer is verified. If none is, there are remedies."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rag.answer.inquiry import Inquiry
from rag.answer.revise import aimed_query
from rag.language.finance import named_ratio
from rag.language.words import coverage, terms
from rag.read import quotes
from rag.read.extractors import Extractors, ranked
from rag.read.instructions import KEEP_TO_SOURCES
from rag.read.inventory import FACTS, fact_of_file
from rag.read.writer import Brief, Writer
from rag.records import PROSE, Candidate, Partial, Step
from rag.retrieve.digest import MOST_DOCUMENTS, digest, opening_of, sections_of
from rag.retrieve.evidence import evidence_from
from rag.retrieve.pieces import Excerpt, whole_of
from rag.retrieve.query import parse_query
from rag.retrieve.scope import Hit
from rag.verify.chain import with_revision
from rag.verify.checks import Judged, Verifier
from rag.verify.conflicts import Side, bias_check
from rag.verify.equivalence import mentions
from rag.verify.prose import ProseVerifier
from rag.verify.verdict import LIKELY, leader_of, quick_leader, verdict

TOP_K = 5
TOP_K_OF_MANY = 8  # when several documents may each have their say
RETRY_K = 3
JUDGED = 3  # candidates for each document, in each round
CROWD = 4  # sources that agree; so many may have pushed a dissenting one out of the top k
ASKED_APART = 3  # documents, for a yes or a no
# The reranker's log-odds from which a piece bears on the question, and from which it is surely the place.
BEARS, THE_PLACE = -2.0, 4.0

Events = Iterator[Step | Partial]


class Loop:
    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry, self._plan, self._scope = inquiry, inquiry.plan, inquiry.view.scope
        self.readings: list[Judged] = []
        self._extractors = Extractors(self._plan.query, inquiry.retriever.shelf, inquiry.stop)
        self._verifier = Verifier(self._plan.query, self._scope, inquiry.models)
        self._candidates: list[Candidate] = []
        self._pieces: list[Excerpt] = []  # best first
        self._brief: Brief | None = None  # the writer's last

    @property
    def leader(self) -> Side | None:
        return leader_of(self.readings, self._is_trusted)

    def run(self) -> Events:
        form = self._plan.form
        first = self._of_file if form in FACTS else self._show if form == "picture" else self.read_quickly
        readers = [self._sum_up] if form == "overview" else [first, self._write]
        if self._plan.earlier and self.inquiry.models.writer():  # only the writer can read a turn beside the last
            readers, first = [self._write], self.read_quickly
        remedies = [] if form == "overview" else [self._look, self._search_again, self._ask_again]
        for attempt in [*readers, *remedies]:
            if attempt in remedies and self.inquiry.round >= self.inquiry.models.settings.max_rounds:
                break
            yield from attempt()
            if verdict(self.leader) not in ("unverified", "not_found") or (
                first != self.read_quickly and self.readings
            ):
                return
        yield from self._quote()

    def _is_trusted(self, doc_id: str) -> bool:
        return self._scope.document(doc_id).trusted

    def _has(self, method: str) -> bool:
        return any(one.candidate.method == method for one in self.readings)

    def _checked(self, leader: Side | None) -> Events:
        if leader:
            best = leader.best
            checks = best.checks if best.claims or not leader.sources else (*best.checks, bias_check(leader))
            failed = ", ".join(check.name for check in checks if not check.passed)
            subject = f"“{leader.value}”" if leader.value else "It"
            outcome = f"failed: {failed}." if failed else "passed every check."
            yield self.inquiry.step("verify", f"{subject} {outcome}", checks=checks)

    def read_quickly(self) -> Events:
        """Each source is read apart, which is also what finds a conflict."""
        inquiry, query = self.inquiry, self._plan.query
        wide = len(self._scope.documents) > 1 or named_ratio(query.text)
        hits = inquiry.retrieve(query, TOP_K_OF_MANY if wide else TOP_K)
        yield inquiry.retrieved(hits)
        yield from self._judge_values(self._extract(hits, hits))
        # A flood of copies can fill the top k. Look past it, at the best sources that do not give the same value.
        leader = self.leader
        if leader and len(leader.readings) >= CROWD and not leader.rivals:
            if hits := inquiry.retrieve(query, RETRY_K, lacking=terms(leader.value)):
                yield inquiry.retrieved(hits, f"Many sources give “{leader.value}”. Looked for any that do not.")
                yield from self._judge_values(self._extract(hits, hits))

    def _extract(self, hits: Sequence[Hit], best: Sequence[Hit]) -> list[Candidate]:
        return self._extractors.read(hits, best[0].score, self._plan.form) if hits else []

    def _judge_values(self, candidates: list[Candidate]) -> Events:
        if not candidates:
            return
        yield self.inquiry.step("read", f"Best reading: {candidates[0].short}", candidates=tuple(candidates))
        self._candidates = ranked([*self._candidates, *candidates])
        by_document: dict[str, list[Candidate]] = {}
        for candidate in candidates:
            by_document.setdefault(candidate.citations[0].doc_id, []).append(candidate)
        chosen = [one for group in by_document.values() for one in group[:JUDGED] if one.score > group[0].score - 2.5]
        self.readings += [self._verifier.judge(one, self._candidates, self._plan.form) for one in chosen]
        yield from self._checked(quick_leader(self.readings, self._is_trusted))

    def _judge_prose(self, candidate: Candidate | None, hits: Sequence[Hit] = ()) -> Events:
        if candidate is None:
            return
        plan = self._plan
        about = None if plan.form in ("overview", *FACTS) else plan.query
        about = parse_query(" ".join(plan.subject)) if plan.form == "picture" else about
        others = None
        if candidate.method == "written" and plan.form in ("value", "calculation"):
            read = {hit.number for hit in self.inquiry.hits}
            others = [
                *self._candidates,
                *self._extract([hit for hit in hits[:RETRY_K] if hit.number not in read], hits),
            ]
        self.readings.append(ProseVerifier(about, self._scope, self.inquiry.models).judge(candidate, hits, others))
        yield from self._checked(Side(self.readings[-1:]))

    def _of_file(self) -> Events:
        yield self.inquiry.step("read", "Looked at the file itself.")
        if self._plan.form not in ("title", "authors") or not self.inquiry.models.writer():
            yield from self._judge_prose(
                fact_of_file(self._plan.form, self._plan.query, self._plan.subject, self._scope)
            )

    def _show(self) -> Events:
        hits = self.inquiry.retrieve(self._plan.query, 2 * TOP_K)
        yield self.inquiry.retrieved(hits)
        yield from self._judge_prose(quotes.exhibit(self._plan.query, hits))

    def _sum_up(self) -> Events:
        inquiry, documents = self.inquiry, self._scope.documents
        owners = sorted(range(len(documents)), key=lambda owner: documents[owner].name)[:MOST_DOCUMENTS]
        excerpts = digest(inquiry.retriever, inquiry.view, owners)
        yield inquiry.retrieved(excerpts, "Took the opening, and the passages that sum the document up.")
        sections = sections_of(inquiry.view, owners[0]) if len(owners) == 1 else []
        background = f"File: {documents[owners[0]].name}\nSections: {'; '.join(sections)}" * bool(sections)
        remark = "There are several documents: say what each is, and how they differ." * (len(owners) > 1)
        yield from self._ask(Brief(self._plan.understood, "overview", excerpts, background, remark))
        if not self.readings:
            yield from self._judge_prose(quotes.summary(excerpts))

    def _evidence(self, pieces: Sequence[Excerpt]) -> list[Excerpt]:
        excerpts = evidence_from(pieces, self._scope, wholes=3 if self._plan.form in PROSE else 1)
        if pieces and pieces[0].relevance < BEARS and len(self._scope.documents) == 1:
            # Nothing matches well, so the question may be about the document itself: whose it is, or of when.
            held = {one.hit.number for one in excerpts}
            excerpts += [one for one in opening_of(self.inquiry.view, 0) if one.hit.number not in held]
        return excerpts

    def _write(self) -> Events:
        plan, inquiry = self._plan, self.inquiry
        self._pieces = inquiry.pieces(plan.query)
        if not inquiry.models.writer() or self._scope.lacks_place(plan.query):
            return
        by_document: dict[str, list[Excerpt]] = {}
        for piece in self._pieces:
            if plan.form == "yes or no" and piece.relevance > BEARS:
                by_document.setdefault(piece.hit.document.id, []).append(piece)
        apart = list(by_document.values())[:ASKED_APART]
        for pieces in apart if len(apart) > 1 else [self._pieces]:
            excerpts = self._evidence(pieces)
            if plan.form in ("title", "authors"):
                excerpts = [
                    one
                    for owner in range(len(self._scope.documents))[:3]
                    for one in opening_of(inquiry.view, owner, 900)
                ]
            yield inquiry.retrieved(excerpts, "Chose the sentences and rows that bear most on the question.")
            yield from self._ask(Brief(plan.query.asked, plan.form, excerpts, plan.earlier))

    def _ask(self, brief: Brief) -> Events:
        inquiry = self.inquiry
        if brief.excerpts and (model := inquiry.models.writer()):
            self._brief = brief
            candidate = yield from Writer(model, inquiry.retriever.shelf, inquiry.stop).read(brief)
            yield inquiry.step("write", candidate.text if candidate else "The model found no answer in these passages.")
            if candidate and brief.form in PROSE:
                candidate = quotes.in_its_words(self._with_heart(candidate), brief.question, brief.excerpts)
            yield from self._judge_prose(candidate, [one.hit for one in brief.excerpts])

    def _with_heart(self, written: Candidate) -> Candidate:
        """The heart of an explanation is what a quick reader picked out, if the reply says it too."""
        spans = (one.candidate.short or "" for one in self.readings if one.chance >= LIKELY / 2)
        return replace(
            written, short=written.short or next((one for one in spans if mentions(written.text, one)), None)
        )

    def _look(self) -> Events:
        """Only for a question that speaks of a figure, or whose best evidence is a figure that bears on it."""
        inquiry, query = self.inquiry, self._plan.query
        leading = inquiry.hits[: TOP_K if query.visual else 1]
        figure = next((hit for hit in leading if hit.element.kind == "figure"), None)
        if figure is None or not query.english or self._plan.form not in ("value", "list"):
            return
        if query.visual or (figure.signals.get("reranker", -9) > BEARS and verdict(self.leader) == "not_found"):
            yield inquiry.revise(
                f"The answer may be in the figure on page {figure.element.page}, so a vision model looks."
            )
            [figure] = inquiry.retriever.sampler.with_labels([figure], 1)
            yield from self._judge_values(self._extractors.look_at(figure, inquiry.hits[0].score))

    def _search_again(self) -> Events:
        """Wrong evidence: what was read lacks part of the question, which the documents have elsewhere."""
        inquiry, quick = self.inquiry, quick_leader(self.readings, self._is_trusted)
        read = [one.text for one in self._brief.excerpts] if self._brief else [one.text for one in self._pieces[:1]]
        query = aimed_query(self._plan.query, " ".join(read), self._scope)
        if query is None or self._has("written"):
            return
        if quick and query.english and (verifier := inquiry.models.optional("verifier")):
            query = with_revision(query, verifier, quick.best.candidate)
        yield inquiry.revise(f"The evidence lacks part of the question. Searching again for: {query.stressed}")
        if self._brief:
            excerpts = self._evidence(
                [one for one in inquiry.pieces(query) if not any(one.body in text for text in read)]
            )
            yield inquiry.retrieved(excerpts)
            yield from self._ask(replace(self._brief, excerpts=excerpts))
        elif hits := inquiry.retrieve(query, RETRY_K):
            yield inquiry.retrieved(hits)
            yield from self._judge_values(self._extract(hits, inquiry.hits))

    def _ask_again(self) -> Events:
        """A wrong reading: the evidence fits, but the reply contradicts it."""
        leader = self.leader
        if self._brief and leader and any(claim.verdict == "contradicted" for claim in leader.best.claims):
            yield self.inquiry.revise("The evidence fits, but the answer strays from it. Asking again.")
            yield from self._ask(replace(self._brief, remark=KEEP_TO_SOURCES))

    def _quote(self) -> Events:
        """The last resort. A writer that has read the place and found nothing is believed, unless it fits very well."""
        if self._pieces and not self._has("written") and not self._scope.lacks_place(self._plan.query):
            best = self._pieces[0]
            fits_well = best.relevance > THE_PLACE and coverage(self._plan.query.text, best.text) == 1
            if (fits_well if self._brief else best.relevance > BEARS) or self._plan.query.points_somewhere:
                place = quotes.place_in_full(whole_of(best, self._scope))
                yield from self._judge_prose(
                    self._with_heart(place) if place and self._plan.form == "explanation" else place
                )
