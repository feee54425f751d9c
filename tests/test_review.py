import csv
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rag import Document, Finding, Library, Stop, Stopped
from rag.spreadsheets import as_csv, review_as_xlsx

LENGTH, YEAR = "How long is the north pier?", "When was the north pier finished?"


@pytest.fixture
def piers(add_html):
    facts = ((412, 1931), (90, 1884), (655, 1902))
    return [
        add_html(f"<p>The north pier is {length} metres long. It was finished in {year}.</p>") for length, year in facts
    ]


def test_only_new_cells_are_answered_and_all_outlast_a_stop_and_a_restart(library, piers):
    review, stop = library.review([LENGTH], piers[:2]), Stop()
    cells = review.stream(stop)
    first = next(cells)
    stop.set()
    with pytest.raises(Stopped):
        next(cells)
    with Library(library.path) as again:
        assert again.review().findings == [first]
        assert [cell.value for cell in again.review([LENGTH, YEAR]).stream()] == ["1931", "90 metres", "1884"]
        assert [cell.value for cell in again.review(docs=piers).stream()] == ["655 metres", "1902"]
        assert again.answer(first.answer_id).citations[0] == first.place
        rows = list(csv.reader(io.StringIO(again.review().to_csv().decode("utf-8-sig"))))
    assert rows[1][:5] == [piers[0].name, LENGTH, "412 metres", "Verified", "1"] and len(rows) == 7


def test_a_removed_document_column_or_review_leaves_nothing_behind(library, piers):
    library.review([LENGTH, YEAR], piers[:2]).fill()
    library.remove(piers[0].id)
    assert [cell.value for cell in library.review([YEAR]).findings] == ["1884"]
    assert b"412 metres" not in (library.path / "catalogue.sqlite").read_bytes()
    library.delete_review("Review")
    assert library.reviews() == [] and library.review([YEAR]).findings == []


@given(st.sampled_from(["=", "+", "-", "@", " =", "\t=", "-1+"]), st.text("abSUM(1)|!", min_size=1))
def test_text_is_never_a_formula(opening, rest):
    text = f"{opening}x{rest}"
    assert next(csv.reader(io.StringIO(as_csv([[text, "-1,380.5"]]).decode("utf-8-sig")))) == [f"'{text}", "-1,380.5"]
    book = review_as_xlsx([text], [(Document("", text, 1), [Finding("", text, text, text, "verified")])])
    with zipfile.ZipFile(io.BytesIO(book)) as parts:
        sheets = [parts.read(name) for name in parts.namelist() if "worksheets/sheet" in name]
    assert len(sheets) == 2 and not any(b"<f>" in sheet or b"<hyperlink" in sheet for sheet in sheets)
