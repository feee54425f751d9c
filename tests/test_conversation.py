import pymupdf
import pytest

from rag.read.issuer import without_issuer
from rag.retrieve.query import parse_query
from tests.conftest import REPORT
from tests.pdfs import html_table

SALES = [
    ["(in thousands)", "2019", "2018", "2017"],
    ["Europe", "1,200", "1,000", "800"],
    ["Asia (1)", "450", "500*", "300"],
    ["Africa", "(50)", "100", "20"],
    ["Total sales", "1,600", "1,600", "1,120"],
]


@pytest.fixture
def sales(library, add_html):
    add_html(f"<p>The table shows sales by region:</p>{html_table(SALES)}")
    return library


def test_lookups_and_calculations(sales):
    expected = {
        "What were sales in Asia in 2018?": "500",
        "What were sales in Africa in 2019?": "-50",
        "europe sales 2017": "800",
        "What was the change in Asia from 2018 to 2019?": "-50",
        "What was the percentage change in Europe between 2018 and 2019?": "20%",
        "What is the ratio of Europe to Asia in 2018?": "2",
        "What percentage of total sales was Europe in 2019?": "75%",
        "What is the sum of Europe and Asia in 2017?": "1,100",
        "What was the average for Europe from 2017 to 2019?": "1,000",
        "Which region had the highest sales in 2018?": "Europe",
        "In which year was Asia lowest?": "2017",
        "In how many years was Europe above 900 thousand?": "2",
        "What were sales in Europe in 2017 and 2018 respectively?": "800, 1,000",
        "What are the components of total sales?": "Europe, Asia, Africa",
        "Did sales in Asia increase from 2018 to 2019?": "No",
        "Was Europe higher than Asia in 2019?": "Yes",
    }
    assert {question: sales.chat().ask(question).short for question in expected} == expected


def test_a_calculation_shows_its_working_and_highlights_its_operands(stocked):
    answer = stocked.chat().ask("What was the percentage change in fuel from 2022 to 2023?")
    assert answer.text.startswith("(7.9 − 9.4) ÷ 9.4 × 100 = -15.96%") and "7.9 million" in answer.text
    assert [pymupdf.open(REPORT)[2].get_textbox(box).strip() for box in answer.citations[0].boxes] == ["7.9", "9.4"]
    best = next(step for step in answer.trace if step.name == "read").candidates[0]
    assert best.score == best.retrieval + best.modality + best.extraction and best.modality < 0 and best.extraction < 0


def test_decimal_commas(library, add_html):
    add_html(html_table([["", "2023", "2022"], ["Freight", "1.250,5", "1.000"], ["Dues", "17,5", "12,25"]]))
    assert library.chat().ask("What was the change in freight from 2022 to 2023?").short == "250.5"


def test_numbers_in_running_text_are_operands(library, add_html):
    add_html(
        "<p>Dredging costs were $5.2 million and $4.0 million in 2019 and 2018, respectively. The quay "
        "was repainted.</p>"
    )
    answer = library.chat().ask("What was the percentage change in dredging costs from 2018 to 2019?")
    assert answer.short == "30%" and answer.citations[0].text.startswith("Dredging costs")


def test_a_conversation(sales):
    chat = sales.chat()
    vague = chat.ask("What were sales in Asia?")
    assert (vague.status, vague.options, vague.short) == ("clarify", ("2019", "2018", "2017"), None)
    turns = [
        "2019",
        "and in 2018?",
        "What is the difference between those?",
        "What about Europe?",
        "What is it in percentage?",
    ]
    assert [chat.ask(turn).short for turn in turns] == ["450", "500", "50", "200", "20%"]
    assert chat.ask("What were total sales in 2017?").understood == "What were total sales in 2017?"


def test_a_question_that_fits_several_rows_asks_which(library, add_html):
    add_html(
        html_table(
            [
                ["", "2023", "2022"],
                ["Capital leases", "65", "70"],
                ["Operating leases", "900", "850"],
                ["Dues", "5", "4"],
            ]
        )
    )
    chat = library.chat()
    assert chat.ask("What were leases in 2023?").options == ("Capital leases", "Operating leases")
    assert chat.ask("Operating leases").short == "900"


@pytest.mark.parametrize(
    ("question", "short"),
    [
        ("How many kilograms of lettuce were harvested?", "610"),
        ("What share of sailings are electric?", "21%"),
        ("How much current does the unit draw while it sleeps?", "14 µA"),
        ("HOW MUCH WILL THE GREENHOUSE COST", "$18,500"),
    ],
)
def test_short_answers(stocked, question, short):
    assert stocked.chat().ask(question).short == short


def test_a_figure_is_returned_when_asked_for(stocked):
    [figure] = stocked.chat().ask("Show me the architecture diagram").citations
    assert (figure.kind, figure.doc_name, figure.page) == ("figure", "beehive-paper.pdf", 1)


def test_the_vision_model_answers_what_no_label_says_and_is_not_verified(stocked):
    answer = stocked.chat(stocked.documents()[2]).ask("What color are the bars in the harvest chart?")
    assert ("green" in answer.short.lower(), answer.status, answer.citations[0].page) == (True, "unverified", 3)


def test_open_questions_cover_what_was_asked(stocked):
    report, paper, _ = stocked.documents()
    whole = stocked.chat(report).ask("Summarise this")
    assert whole.short is None and {2, 3} <= {place.page for place in whole.citations}
    assert {place.page for place in stocked.chat(report).ask("What does section 3 say?").citations} == {4}
    assert {place.doc_id for place in stocked.chat([report, paper]).ask("Compare these two files").citations} == {
        report.id,
        paper.id,
    }
    assert (
        "because drops striking the roof" in stocked.chat().ask("Why are recordings made during rain discarded?").text
    )
    assert stocked.chat(report).ask("What does section 9 say?").status == "not_found"


def test_questions_about_the_file_itself(library, add_html):
    add_html(
        "<h1>Tides of the Inner Sound</h1><p>Ada Vane and Tom Reed</p><p>Harbour Institute</p>"
        "<h3>Abstract</h3><p>We timed the tide.</p>"
    )
    asked = ("What is the title?", "Who are the authors?", "How many pages does it have?")
    assert [library.chat().ask(question).short for question in asked] == [
        "Tides of the Inner Sound",
        "Ada Vane, Tom Reed",
        "1",
    ]
    assert "Ask about your documents" in library.chat().ask("Hello!").text


def test_initials_find_the_words_that_they_stand_for(library, add_html):
    add_html("<p>Ines Moreau has been the Chief Executive Officer since 2019.</p>")
    assert library.chat().ask("Who is the CEO?").short == "Ines Moreau"


def test_a_row_that_names_the_question_beats_one_whose_caption_does(library, add_html):
    def table(caption, part, total, amounts):
        rows = [
            ["", "2019", "2018"],
            [part, "100", "200"],
            ["Other", *(str(one - less) for one, less in zip(amounts, (100, 200), strict=True))],
            [total, *map(str, amounts)],
        ]
        return f"<p>{caption}</p>{html_table(rows)}"

    add_html(
        table(
            "Cost of revenues, and its percentage of total net revenues:", "Parts", "Total cost of revenues", (300, 600)
        )
        + table("Sales by channel:", "Retail", "Total consolidated net revenues", (900, 1000))
    )
    assert library.chat().ask("By what percentage did total net revenues fall from 2018 to 2019?").short == "-10%"


def test_we_is_the_company_on_the_cover_and_no_other(library, add_html):
    add_html(
        "<h1>Annual Report</h1><h2>KESTREL MARINE, INC.</h2><p>Shares are listed with</p><p>Northway Exchange LLC</p>"
        "<h3 style='page-break-before: always'>History</h3><p>We were incorporated in 1994 in the state of Maine.</p>"
    )
    asked = (
        "When was Kestrel incorporated?",
        "when was kestrel marine incorporated",
        "When was Northway incorporated?",
    )
    answers = [library.chat().ask(question) for question in asked]
    assert [one.short for one in answers if one.status == "verified"] == ["1994"] * 2
    assert answers[-1].status != "verified"
    scope = library.retriever.view(None, True).scope
    for name, searched in (
        ("Kestrel Marine", {"own"}),
        ("Kestrel Marine Leasing", {"kestrel", "marin", "leas", "own"}),
    ):
        assert set(without_issuer(parse_query(f"What does {name} own?"), scope).weights) == searched
