"""Pages to the passages that are indexed. This is the part of parsing that needs the whole document."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from rag.language.sentences import sentence_spans
from rag.pdf.paragraphs import CAPTION
from rag.records import COMMENT, Element, Line, Page, enclose

MARGIN = 0.1  # of the page's height, at top and bottom
SHORT = 260  # characters; a shorter paragraph joins its neighbours
LONG = 950  # a longer one is split between sentences
BOOKMARKED = 10_000  # the rank of a heading that the PDF's own outline names: above any size of type

_NUMBERED = re.compile(
    r"(?i:(?:section|chapter|appendix|item|part|note)\s+\w{1,4}\b)|(\d{1,2}(?:\.\d{1,2})*|[A-Z](?:\.\d+)+)\.?\s+(?![a-z])\w|[IVX]+\.\s"
)
_PAGE_NUMBER = re.compile(r"(?i)(?:page\s)?[-–\s]*(\d{1,5}|[ivx]{1,6})[-–\s]*(?:(?:of|/)\s?\d+)?")


@dataclass(frozen=True)
class Heading:
    text: str
    rank: tuple[float, int]
    page: int

    def reaches(self, page: int) -> bool:
        """One line of display type would otherwise head the rest of a brochure."""
        return self.rank[0] > BOOKMARKED / 2 or bool(_NUMBERED.match(self.text)) or page - self.page <= 2


@dataclass
class Survey:
    """What repeats through a document."""

    pages: int = 0
    sizes: Counter[float] = field(default_factory=Counter)
    margins: Counter[str] = field(default_factory=Counter)
    offsets: Counter[int] = field(default_factory=Counter)  # position in the file minus printed number

    @property
    def body_size(self) -> float:
        return self.sizes.most_common(1)[0][0] if self.sizes else 10.0

    def label(self, page: Page) -> str:
        """The page's number as printed."""
        offset, count = self.offsets.most_common(1)[0] if self.offsets else (0, 0)
        consistent = count >= max(3, 0.4 * self.pages) and page.number > offset
        if page.label and page.label != str(page.number):
            return page.label
        return str(page.number - offset) if consistent else ""


def survey(pages: Iterable[Page]) -> Survey:
    found = Survey()
    for page in pages:
        found.pages += 1
        found.margins.update({_pattern(element) for element in page.elements if _in_margin(element, page)})
        for element in page.elements:
            if element.kind == "text" and not element.is_comment:
                found.sizes[round(element.font_size * 2) / 2] += len(element.text)
            if _in_margin(element, page) and (number := re.search(r"^\d{1,5}\b|\b\d{1,5}$", element.text)):
                found.offsets[page.number - int(number[0])] += 1
    return found


def _in_margin(element: Element, page: Page) -> bool:
    edge = element.bbox[3] < MARGIN * page.height or element.bbox[1] > (1 - MARGIN) * page.height
    return edge and len(element.text) < 200


def _pattern(element: Element) -> str:
    """The text without a page number at either end, which changes from page to page."""
    return re.sub(r"(?i)^\d{1,4}\b|\bpage \d+|\b\d{1,3}$", "#", element.text) + f"@{round(element.bbox[1] / 20)}"


def _letters(title: str) -> str:
    """An outline often leaves out a heading's number."""
    return "".join(filter(str.isalpha, re.sub(r"^[A-Z\d][\dIVX.]*\s", "", title))).casefold()


def passages(
    pages: Iterable[Page], found: Survey, bookmarks: Iterable[tuple[int, str, int]]
) -> Iterator[list[Element]]:
    """Each page's passages, tables and figures, under their headings. `bookmarks` are (level, title, page)."""
    levels = {(page, _letters(title)): level for level, title, page in bookmarks if _letters(title)}
    last_bookmarked = max((page for page, _ in levels), default=0)
    outline: list[Heading] = []
    previous: Element | None = None
    seen: set[str] = set()
    for page in pages:
        body, furniture = [], []
        comments = [replace(element, headings=(COMMENT,)) for element in page.elements if element.is_comment]
        for element in page.elements[: len(page.elements) - len(comments)]:
            pattern = _pattern(element)
            if not _in_margin(element, page):
                body.append(element)
            elif element.kind == "text" and found.margins[pattern] >= max(2, min(4, 0.4 * found.pages)):
                # A running header may be the only place that names the issuer, so it is kept once.
                furniture += [element] if pattern not in seen and not _PAGE_NUMBER.fullmatch(element.text) else []
                seen.add(pattern)
            elif not _PAGE_NUMBER.fullmatch(element.text):
                body.append(element)
        if body and previous:
            body[0] = _continue_table(body[0], previous)
        previous = body[-1] if body else None

        placed = []
        for element in _mend(body):
            level = levels.pop((page.number, _letters(element.text[:300])), None) if element.kind == "text" else None
            if rank := (BOOKMARKED, -level) if level else _heading_rank(element, found.body_size):
                # Past the outline's end, its last entry says nothing of what follows.
                outline = (
                    outline if page.number <= last_bookmarked + 2 else [x for x in outline if x.rank[0] < BOOKMARKED]
                )
                outline = [above for above in outline if above.rank > rank and above.reaches(page.number)]
                outline.append(Heading(element.text, rank, page.number))
            placed.append((replace(element, headings=tuple(entry.text for entry in outline[-3:])), bool(rank)))
        heads = [replace(element, running_head=page.number > 1) for element in furniture]
        notes = [part for comment in comments for part in _split(comment)]
        yield _group(placed) + notes + _group([(element, False) for element in heads])


def _continue_table(table: Element, previous: Element) -> Element:
    """A table that opens a page without a header takes that of the table which closed the last one."""
    if table.kind != "table" or previous.kind != "table" or not table.cells or not previous.cells:
        return table
    last = {cell.column: cell for cell in previous.cells}
    if any(cell.column_header for cell in table.cells) or not any(cell.column_header for cell in last.values()):
        return table
    same_shape = max(last) == max(cell.column for cell in table.cells)

    def header(column: int, right: float) -> str:
        above = last.get(column) if same_shape else min(last.values(), key=lambda cell: abs(cell.bbox[2] - right))
        return above.column_header if above else ""

    cells = tuple(replace(cell, column_header=header(cell.column, cell.bbox[2])) for cell in table.cells)
    return replace(table, cells=cells, caption=previous.caption)


def _mend(elements: Sequence[Element]) -> list[Element]:
    """Rejoin a sentence that a column break or a figure cut in two."""
    mended: list[Element] = []
    open_at: int | None = None
    for element in elements:
        if element.kind != "text" or CAPTION.match(element.text):
            mended.append(element)
        elif (
            open_at is not None and element.text[0].islower() and abs(mended[open_at].font_size - element.font_size) < 1
        ):
            mended[open_at] = _join([mended[open_at], element], " ")
            open_at = None if element.text[-1] in ".!?:" else open_at
        else:
            mended.append(element)
            if len(element.text) > 60:
                open_at = None if element.text[-1] in ".!?:" else len(mended) - 1
    return mended


def _heading_rank(element: Element, body_size: float) -> tuple[float, int] | None:
    """Higher for a higher level of heading; None for anything else."""
    text = element.text
    if element.kind != "text" or len(text) > 130 or len(element.lines) > 3 or CAPTION.match(text):
        return None
    if text[-1] in ",;" or text[0].islower() or text[0] in "•(" or sum(map(str.isalpha, text)) < 2:
        return None
    numbered = _NUMBERED.match(text)
    larger = element.font_size > 1.14 * body_size
    marked = element.bold or ((text.isupper() or (bool(numbered) and "." in text[:4])) and len(text) < 70)
    if not (larger or (marked and element.font_size > 0.88 * body_size)):
        return None
    if text[-1] in ".。" and not (numbered and element.bold) and element.font_size < 1.5 * body_size:
        return None
    depth = (numbered[1] or "").count(".") if numbered else 5
    return (round(element.font_size), -depth)


def _group(placed: Sequence[tuple[Element, bool]]) -> list[Element]:
    """Short paragraphs join, long ones split, and a heading stays with what follows it."""
    done: list[Element] = []
    pending: list[Element] = []
    only_headings = True

    def flush() -> None:
        if pending:
            done.extend(_split(replace(_join(pending, "\n"), headings=pending[-1].headings)))
        pending.clear()

    for element, is_heading in placed:
        size = sum(len(part.text) for part in pending)
        if element.kind != "text":
            done.append(element)
            continue
        full = (size > SHORT and (len(element.text) > SHORT or size > 2 * SHORT)) or size + len(element.text) > LONG
        if not only_headings and (full or (is_heading and size > SHORT / 4)):
            flush()
        only_headings = is_heading and size < SHORT and (only_headings or not pending)
        pending.append(element)
    flush()
    return done


def _join(parts: Sequence[Element], separator: str) -> Element:
    text, lines = "", []
    for part in parts:
        if text:
            text = text[:-1] if separator == " " and re.search(r"\w-$", text[-2:]) else text + separator
        lines += [Line(line.start + len(text), line.end + len(text), line.bbox) for line in part.lines]
        text += part.text
    return replace(parts[0], text=text, lines=tuple(lines), bbox=enclose(part.bbox for part in parts))


def _split(passage: Element) -> Iterator[Element]:
    length = len(passage.text)
    # Chinese packs into a character what English needs three for.
    pieces = -(-len(passage.text.encode()) // LONG)
    if pieces < 2:
        yield passage
        return
    starts = [start for start, _ in sentence_spans(passage.text)]
    cuts = {0, length}
    for piece in range(1, pieces):
        ideal = length * piece // pieces
        nearest = min(starts, key=lambda start: abs(start - ideal))
        if abs(nearest - ideal) > length / pieces / 2:  # a sentence that never ends
            nearest = min((line.start for line in passage.lines), key=lambda start: abs(start - ideal))
        cuts.add(nearest)
    ordered = sorted(cuts)
    for start, end in itertools.pairwise(ordered):
        text = passage.text[start:end].rstrip()
        inside = [line for line in passage.lines if line.start < start + len(text) and line.end > start]
        lines = tuple(Line(max(0, line.start - start), min(len(text), line.end - start), line.bbox) for line in inside)
        if lines:
            yield replace(passage, text=text, lines=lines, bbox=enclose(line.bbox for line in lines))
