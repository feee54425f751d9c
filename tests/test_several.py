"""Questions over several documents: which one is meant, each apart, and compared."""

import pymupdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rag import Finding, Library, RagError, Stop
from rag.answer.comparing import conclude
from rag.answer.comparisons import comparison_in, question_for_one
from rag.pdf.compose import typeset
from tests.conftest import REPORT, SLIDES
from tests.pdfs import html_table, saved

FIRMS = {
    "a.pdf": (
        "Marram & Holt",
        2023,
        "designs and sells running shoes and sports clothing",
        "4,120",
        "million",
        "$1,900",
    ),
    "b.pdf": ("Tolvane", 2022, "brews beer and bottles soft drinks", "760", "thousand", "$840,300"),
    "c.pdf": ("Tolvane", 2023, "brews beer and bottles soft drinks", "915", "thousand", "$2,150,000"),
}


def report_of(firm, year, business, staff, scale, income):
    rows = [["", year, year - 1], ["Revenue", "$9,999,000", "$8,888,000"], ["Net income", income, "$333"]]
    return (
        f"<h1>Annual Report {year}</h1><h2>{firm} Inc.</h2>"
        f"<p>The company {business} in many countries.</p><p>We have {staff} employees.</p>"
        f"<h3>Statements of income (in {scale}s)</h3>{html_table([[str(cell) for cell in row] for row in rows])}"
    )


@pytest.fixture(scope="module")
def firms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firms")
    for name, facts in FIRMS.items():
        (folder / name).write_bytes(typeset(report_of(*facts)))
    with Library(tmp_path_factory.mktemp("library")) as library:
        added = library.add_folder(folder)
        yield library, *added.values()


def test_a_document_is_known(firms):
    _, shoes, *_ = firms
    assert (shoes.source, shoes.kind, shoes.period) == ("Marram & Holt", "annual report", "2023")
    assert shoes.title.startswith("Annual Report 2023")


@pytest.mark.parametrize(
    ("question", "staff"),
    [
        ("How many employees does M&H have?", "4,120"),
        ("how many employees does the sportswear company have", "4,120"),
        ("How many employees are there in the 2022 report?", "760"),
        ("how many employees does tolvane have", "915"),
        ("How many employees are there in b.pdf?", "760"),
    ],
)
def test_a_question_picks_its_file(firms, question, staff):
    answer = firms[0].chat(keep=False).ask(question)
    assert (answer.short, answer.understood) == (staff, question) and answer.status != "conflict"


def test_the_later_report_answers_and_says_so(firms):
    library, _, old, new = firms
    answer = library.chat([old, new], keep=False).ask("How many employees are there?")
    assert answer.short == "915" and "c.pdf, for 2023" in " ".join(answer.notes)


def test_a_named_firm_is_never_answered_from_anothers_report(firms):
    library, shoes, *_ = firms
    answer = library.chat(keep=False).ask("What beer does Marram brew?")
    assert {place.doc_id for step in answer.trace for place in step.evidence} == {shoes.id}


def test_each_is_answered_apart_and_then_compared(firms):
    library, shoes, old, _ = firms
    chat = library.chat([shoes, old], keep=False)
    answer = chat.ask("How many employees does each have?")
    assert {row.doc_name: (row.value, row.place.doc_name) for row in answer.findings} == {
        "a.pdf": ("4,120", "a.pdf"),
        "b.pdf": ("760", "b.pdf"),
    }
    assert chat.ask("which is higher?").short == "Marram & Holt: 4,120"


def test_values_are_compared_in_one_scale_and_for_each_reports_own_year(firms):
    library, shoes, old, new = firms
    assert (
        library.chat([shoes, old], keep=False).ask("Which had the higher net income?").short
        == "Marram & Holt: $1,900 million"
    )
    change = library.chat([new, old], keep=False).ask("How did net income change between the two reports?")
    assert "up by $1,309,700 thousand (155.9%), from $840,300 thousand (2022)" in change.text


def test_a_comparison_leaves_no_document_out(scripted):
    answer = scripted("The first is the annual report of Skerrow Ferries.").ask("How do these documents differ?")
    assert len({place.doc_id for place in answer.citations}) == 3


@pytest.mark.parametrize(
    "question",
    ["Which route has the most sailings?", "how did they count the bees", "Which is cheaper, a return or two singles?"],
)
def test_a_comparison_inside_a_document_is_none_across_them(firms, question):
    assert comparison_in(question, 3, firms[0].models) == "none"


def concluded(comparison, *values):
    return conclude([Finding("", "", "", value, "verified") for value in values], "ABC"[: len(values)], comparison)


@pytest.mark.parametrize(
    ("values", "doubt"),
    [(("$5 million", "€4 million"), "currencies"), (("12%", "40"), "units"), (("7", "many"), "Fewer")],
)
def test_unlike_values_are_not_compared(values, doubt):
    conclusion = concluded("highest", *values)
    assert conclusion.short is None and doubt in conclusion.doubt


@given(st.integers(-(10**6), 10**6), st.integers(1, 999))
def test_the_highest_is_so_whatever_its_scale(thousands, millions):
    short = concluded("highest", f"{thousands:,} thousand".replace("-", "−"), f"{millions} million").short
    assert short.startswith("A") == (thousands > 1000 * millions)


def test_a_description_is_corrected_and_names_stay_distinct(library, add_html, tmp_path):
    first = add_html("<p>The north pier is 412 metres long.</p>", "report.pdf")
    second = add_html("<p>The south pier is 90 metres long.</p>", "report.pdf")
    with pymupdf.open(library.path / "pdfs" / f"{first.id}.pdf") as again:
        again.set_metadata({"author": "saved again"})
        copy = library.add(saved(again, tmp_path / "copy.pdf"))
    assert (second.name, copy.warnings) == ("report (2).pdf", ("It has the same text as report.pdf.",))
    with pytest.raises(RagError, match="already called"):
        library.describe(second.id, name="report.pdf")
    library.describe(first.id, name="north.pdf", source="Harbour Trust", period="1931")
    with Library(library.path) as again:
        document = again.document(first.id)
        assert (document.name, document.source, document.period) == ("north.pdf", "Harbour Trust", "1931")


def test_a_folder_goes_on_past_a_bad_file(library, tmp_path):
    (folder := tmp_path / "in" / "deep").mkdir(parents=True)
    (folder / "GOOD.PDF").write_bytes(typeset("<p>The pier is long.</p>"))
    (folder / "bad.pdf").write_text("junk")
    (folder / "._good.pdf").write_text("junk")
    good, bad = library.add_folder(folder.parent).values()
    assert good.name == "GOOD.PDF" and "not a PDF" in str(bad)


def test_removing_a_document_blanks_a_table_that_has_its_row(library, add_html):
    kept, gone = (add_html(f"<p>We have {staff} employees.</p>") for staff in (61, 7345))
    chat = library.chat([kept, gone])
    assert len(chat.ask("How many employees does each have?").findings) == 2
    library.remove(gone.id)
    assert "7345" not in chat.answers[0].to_json() and not chat.answers[0].findings


def test_a_whole_table_and_figures_by_kind_and_likeness(stocked):
    report = stocked.add(REPORT)
    answer = stocked.chat(report).ask("Sailings by route")
    assert answer.table[0][0] == "Route" and len(answer.table) > 3 and answer.table[1][0] in answer.text
    figures = stocked.search("chart", kind="figure", k=3)
    similar = stocked.similar(figures[0], k=3)
    assert {place.kind for place in [*figures, *similar]} == {"figure"}
    assert figures[0].frame not in [place.frame for place in similar] and similar[0].score >= similar[-1].score


def test_a_line_of_the_statements_is_not_taken_from_a_note_that_adjusts_it(library, add_html):
    rows = [["", "2023", "2022"], ["Net sales", "$900", "$800"], ["Net income attributable to Tolvane", "$120", "$95"]]
    add_html(
        "<p>Excluding these items, net income was $140 million in 2023.</p>"
        f"<h3>Consolidated statement of income (in millions)</h3>{html_table(rows)}"
    )
    answers = [library.chat().ask(f"What was {line} in 2023?") for line in ("net income", "total revenue")]
    assert [(one.status, one.headline) for one in answers] == [
        ("verified", "$120 million"),
        ("verified", "$900 million"),
    ]


@pytest.mark.parametrize(
    ("question", "single"),
    [
        ("How many stores does each run?", "How many stores does the company run?"),
        ("which court is each case in", "which court is the case in"),
        ("what optimiser do these two papers use", "what optimiser do the paper use"),
        ("what is each one's notice period", "what is the company's notice period"),
        ("net income in the latest year for both", "net income"),
        ("What data was used, paper by paper?", "What data was used?"),
        ("How much water do Acme and Acme use?", "How much water do the company use?"),
        ("where is each of them based", "where is the company based"),
    ],
)
def test_a_question_about_each_is_put_in_the_singular(firms, question, single):
    assert question_for_one(question, "each", "the company", firms[0].models, Stop()) == single


def test_dates_are_compared_as_dates():
    assert concluded("highest", "August 30, 2012", "January 5, 2022").short == "B: January 5, 2022"
    assert concluded("lowest", "1994", "1902").short == "B: 1902"


def test_two_things_are_asked_of_their_own_documents(scripted):
    halves = "When was Skerrow Ferries founded?\nHow much will the greenhouse cost?"
    chat = scripted(halves, "NOT STATED")
    answer = chat.ask("when Skerrow Ferries was founded versus how much the greenhouse will cost")
    assert {row.doc_name: row.question for row in answer.findings} == dict(
        zip((REPORT.name, SLIDES.name), halves.split("\n"), strict=True)
    )


def test_a_number_in_a_table_is_not_a_documents_period(add_html):
    rows = [["Cycle", "Distance", "Saving"], ["2032", "57.8", "21.7%"], ["4171", "173.9", "58.1%"]]
    assert add_html(f"<h1>Fuel savings</h1><p>Five cycles were studied.</p>{html_table(rows)}").period == ""
