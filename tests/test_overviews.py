"""What an overview is made from, and what follows it."""

from tests.conftest import PAPER
from tests.pdfs import FILLER, html_table

BREAK = "<div style='page-break-before: always'></div>"
STATEMENT = [
    ["", "2023", "2022"],
    ["Total revenues", "$8,140", "$7,020"],
    ["Cost of sales", "5,310", "4,870"],
    ["Net income", "$610", "$745"],
]
NOTE = [
    ["", "2023", "2022"],
    ["Deferred revenues", "91", "84"],
    ["Net income of foreign operations", "12", "15"],
    ["Retained earnings in the consolidated statements", "33", "31"],
]


def add_filing(add_html):
    note = f"<h3>Note 9. Deferred tax</h3>{html_table(NOTE)}"
    statement = f"<h3>Consolidated Statements of Income (in millions)</h3>{html_table(STATEMENT)}"
    return add_html(f"<h1>Holm Dredging annual report</h1><p>{' '.join(FILLER)}</p>{BREAK}{note}{BREAK}{statement}")


def test_a_filing_is_summed_up_by_its_income_statement_and_not_by_a_note(library, add_html):
    add_filing(add_html)
    answer = library.chat().ask("how did they do this year")
    assert "Total revenues: $8,140 million in 2023, up from $7,020 million in 2022." in answer.text
    assert "Net income: $610 million in 2023, down from $745 million in 2022." in answer.text
    assert library.search("What was net income?")[0].page == 3


def test_a_written_overview_is_followed_by_the_abstract_in_its_own_words(scripted):
    paper = scripted.library.add(PAPER)
    answer = scripted("This is a paper on bees.", docs=paper).ask("whats the one takeaway, im not an expert")
    written, *quoted = answer.claims
    assert written.text == "This is a paper on bees." and len(answer.text.split()) < 250
    assert quoted and all(one.marker == "quote" and one.verdict == "supported" for one in quoted)
    assert quoted[0].evidence.section == "Abstract"
