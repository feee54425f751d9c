"""What the readers are given: whole units, under the right headings, whatever the question's spelling."""

import pymupdf
import pytest

from rag.language.words import terms
from rag.retrieve.pieces import pieces_of, whole_of
from rag.retrieve.vocabulary import in_their_words
from tests.pdfs import FILLER, html_table, page_with, passages, saved

TOPICS = {
    "Mooring fees": "Visitors pay twelve pounds a night for a berth.",
    "Fuel pontoon": "Diesel is sold from eight until six.",
    "Winter storage": "Boats are lifted out in October and kept in the yard.",
    "Waste disposal": "Old oil goes in the green tank behind the office.",
}


def hits_of(library):
    scope = library.retriever.view(None, True).scope
    return scope, [scope.hit(number) for number in range(scope.size)]


def whole_round(phrase, library):
    """The piece that holds the phrase, and the whole that it is part of."""
    scope, hits = hits_of(library)
    piece = next(piece for hit in hits for piece in pieces_of(hit) if phrase in piece.body)
    return piece, whole_of(piece, scope)


def test_a_list_comes_with_its_lead_in_and_no_more(library, add_html):
    kit = ["lifejacket", "flare", "anchor", "radio", "bucket", "compass", "whistle", "lantern"]
    items = "".join(
        f"<p>• one {thing}, stowed within reach of the helm and inspected every spring.</p>" for thing in kit
    )
    add_html(f"<p>Every boat must carry the following:</p>{items}<p>{' '.join(FILLER)}</p>")
    piece, whole = whole_round("whistle", library)
    text = " ".join(part.body for part in whole)
    assert "must carry" not in piece.body and "must carry" in text
    assert all(thing in text for thing in kit) and "customs house" not in text


def test_a_paragraph_is_followed_over_a_page_break(library, tmp_path):
    document = page_with([*FILLER, "The dredger was hired for the whole of the summer because the"], y=660)
    page_with(["channel had silted up after the great storm of that spring.", *FILLER[:1]], document)
    library.add(saved(document, tmp_path / "minutes.pdf"))
    _, whole = whole_round("dredger was hired", library)
    assert [part.hit.element.page for part in whole] == [1, 2] and "silted up" in whole[1].body


def test_a_row_comes_with_its_header_and_caption(library, add_html):
    rows = [[f"Warehouse {number}", f"{number * 131:,}", f"{number * 117:,}"] for number in range(10, 34)]
    add_html(f"<p>Table 1: Herring stored (in barrels)</p>{html_table([['Store', '2023', '2022'], *rows])}")
    piece, [whole] = whole_round("Warehouse 30", library)
    assert "Warehouse 10" not in piece.text and all(label in piece.text for label in ("2023", "2022", "in barrels"))
    assert all(row[0] in whole.text for row in rows) and "in barrels" in whole.text


def test_the_outline_names_headings_that_the_type_does_not_mark(library, tmp_path):
    document = pymupdf.open()
    for title, fact in TOPICS.items():
        page_with([fact, *FILLER], document, y=160)[-1].insert_text((72, 120), title, fontsize=11)
    assert not any(element.headings for element in passages(document))
    document.set_toc([[1, title, page] for page, title in enumerate(TOPICS, 1)])
    library.add(saved(document, tmp_path / "marina.pdf"))
    assert [library.search(fact)[0].section for fact in TOPICS.values()] == list(TOPICS)


def test_contents_and_running_heads_are_never_cited(library, tmp_path):
    document = page_with([f"{title} {'.' * 60} {page}" for page, title in enumerate(TOPICS, 2)], y=160, step=22)
    for title, fact in TOPICS.items():
        page = page_with([fact, *FILLER], document, y=160)[-1]
        page.insert_text((72, 130), title, fontsize=16, fontname="hebo")
        page.insert_text((72, 40), "Winter storage and mooring handbook", fontsize=8)
    library.add(saved(document, tmp_path / "marina.pdf"))
    for question, page in (("winter storage?", 4), ("what are the mooring fees", 2), ("Explain waste disposal", 5)):
        answer = library.chat().ask(question)
        assert {place.page for place in answer.citations or answer.nearest[:1]} == {page}, question
        assert not any("handbook" in place.text for place in answer.citations)


def test_a_table_of_small_numbers_is_not_taken_for_contents(library, add_html):
    rows = [["Vessel", "Crew"], ["Guillemot", "2"], ["Razorbill", "3"], ["Puffin", "4"], ["Fulmar", "2"]]
    add_html(html_table(rows) + "".join(f"<p style='page-break-before: always'>{line}</p>" for line in FILLER))
    assert not hits_of(library)[0].aside.any()
    assert library.chat().ask("What is the crew of the Razorbill?").short == "3"


@pytest.mark.parametrize(
    ("typed", "mended"),
    [
        ("how long is the warrenty", "how long is the warranty"),
        ("where is the batery", "where is the battery"),
        ("is there a torch", "is there a torch"),
        ("who is Marsh", "who is Marsh"),
        ("why doesnt it wake", "why doesnt it wake"),
        ("are there screeners", "are there screeners"),
    ],
)
def test_slips_are_mended_but_real_words_and_names_are_not(library, add_html, typed, mended):
    add_html("<p>The warranty on the battery ends in March. Touch the screen if it doesn’t wake.</p>")
    scope, hits = hits_of(library)
    assert in_their_words(typed, scope, lambda: hits, library.models)[0] == mended


def test_initials_are_spelled_out_unless_the_documents_use_them(library, add_html):
    add_html("<p>Students need a Grade Point Average of 3.0.</p><p>Floats are of EPS. Earnings Per Share rose.</p>")
    scope, hits = hits_of(library)
    found = [in_their_words(typed, scope, lambda: hits, library.models)[1] for typed in ("min gpa?", "What is EPS?")]
    assert [list(map(terms, phrases)) for phrases in found] == [[terms("grade point average")], []]


def test_a_figure_is_explained_from_the_text_that_discusses_it(scripted):
    said = "A filter bank reduces each recording to 40 bands."
    answer = scripted(said, docs=scripted.library.documents()[1]).ask("Explain Figure 1")
    assert said in str(scripted.requests[0]["messages"][-1]) and said in answer.citations[0].text
