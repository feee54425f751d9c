"""A value is checked with what it is a value of: subject, row, period, unit, scale, sign and currency."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rag import Stop
from rag.language.measures import measures_in
from rag.models.registry import Models
from rag.read.extractors import Extractors
from rag.retrieve.query import parse_query
from rag.verify.conditions import missing_numbers
from rag.verify.verifier import Verifier
from tests.pdfs import html_table

QUARTER = html_table(
    [["", "Three months ended 2023", "Three months ended 2022"], ["Sales", "310", "295"], ["Costs", "200", "190"]]
)
LEASES = html_table(
    [
        ["", "2023", "2022"],
        ["Operating leases", "400", "380"],
        ["Finance leases", "120", "110"],
        ["Total lease assets", "520", "490"],
    ]
)
COUNTRIES = html_table([["Revenue by country", "2023"], ["France", "400"], ["Spain", "120"], ["Italy", "90"]])
NO_HEADER = html_table([["Cores", "2", "4"], ["RAM", "512", "1,024"], ["Pins", "40", "64"]])
EXHIBITS = html_table(
    [
        ["Description", "Exhibit"],
        ["Certificate of incorporation of the company", "3.1"],
        ["Bylaws of the company", "3.2"],
        ["Indenture, incorporated by reference", "4.1"],
    ]
)


@pytest.mark.parametrize(
    ("html", "question"),
    [
        ("<p>Sales in the fourth quarter of fiscal 2023 were $310 million.</p>", "What were sales in fiscal 2023?"),
        (QUARTER, "What were sales in fiscal 2023?"),
        (LEASES, "What were total assets in 2023?"),
        (COUNTRIES, "Which division had the most revenue in 2023?"),
        (NO_HEADER, "How much RAM does the chip have?"),
        (EXHIBITS, "When was the company incorporated?"),
        ("<p>We list five future directions, which follow below.</p>", "What future directions are listed?"),
        ("<p>The company made an operating loss of 1,380 in 2023.</p>", "What was the operating profit in 2023?"),
    ],
    ids=["quarter in prose", "quarter", "narrower row", "other subject", "no header", "exhibit", "count", "loss"],
)
def test_a_value_of_something_else_is_not_verified(library, add_html, html, question):
    answer = library.chat(add_html(html)).ask(question)
    assert answer.status != "verified" and (answer.notes or answer.status != "unverified")


@pytest.mark.parametrize(
    ("html", "question", "short"),
    [
        (
            "<p>Sales in the fourth quarter of fiscal 2023 were $310 million.</p>",
            "What were Q4 sales in 2023?",
            "$310 million",
        ),
        (LEASES, "What were total lease assets in 2023?", "520"),
        (
            "<p>Each well was seeded with 4.2 × 10⁵ cells.</p>",
            "How many cells was each well seeded with?",
            "4.2 × 10⁵ cells",
        ),
    ],
    ids=["quarter", "row", "power of ten"],
)
def test_the_value_that_was_asked_for_is_verified(library, add_html, html, question, short):
    answer = library.chat(add_html(html)).ask(question)
    assert (answer.status, answer.short) == ("verified", short)


@pytest.mark.parametrize(
    ("html", "claim"),
    [
        ("<p>The company made an operating loss of 1,380.</p>", "The company made an operating profit of 1,380."),
        (
            html_table([["", "2023", "2022"], ["Sales", "900", "800"], ["Operating profit (loss)", "(1,380)", "210"]]),
            "Operating profit was 1,380 in 2023.",
        ),
        (QUARTER, "Sales were 310 in fiscal 2023."),
        ("<p>The deposit is £5,000.</p>", "The deposit is $5,000."),
        ("<p>We plan to add export to Excel in a future release.</p>", "The app can export to Excel."),
    ],
    ids=["loss", "sign", "quarter", "currency", "plan"],
)
def test_a_claim_on_something_else_is_not_supported(library, add_html, html, claim):
    [checked] = library.check(claim, add_html(html))
    assert checked.verdict != "supported" and checked.evidence


def test_the_largest_of_the_kind_that_was_asked_for_is_given(library, add_html):
    assert library.chat(add_html(COUNTRIES)).ask("Which country had the most revenue in 2023?").short == "France"


def test_a_plan_is_not_a_verified_yes(scripted, tmp_path):
    from rag.pdf.compose import typeset

    plan = "We plan to add export to Excel in a future release."
    (tmp_path / "plan.pdf").write_bytes(typeset(f"<p>{plan}</p>"))
    answer = scripted(f"{plan} **Yes**", docs=scripted.library.add(tmp_path / "plan.pdf")).ask(
        "Can it export to Excel?"
    )
    assert (answer.status, answer.short) != ("verified", "Yes")


def test_a_headline_has_its_scale_and_currency_and_short_stays_as_printed(library, add_html):
    rows = [
        ["(in thousands)", "2023", "2022"],
        ["Products", "$1,100", "$900"],
        ["Services", "6,779,511", "5,000"],
        ["Total", "$6,780,611", "$5,900"],
    ]
    chat = library.chat(add_html(html_table(rows)))
    answer = chat.ask("What were services in 2023?")
    assert (answer.short, answer.headline) == ("6,779,511", "$6,779,511 thousand")
    assert chat.ask("What was the change in products from 2022 to 2023?").headline == "$200 thousand"


def test_a_quoted_summary_is_not_verified(stocked):
    assert stocked.chat(stocked.documents()[0]).ask("Summarise this").status == "unverified"


UNITS = st.sampled_from(["{} weeks", "{} months", "${}", "£{}", "{}%", "{} kg", "{} km", "{} miles"])


@given(st.integers(1, 999), UNITS, UNITS)
def test_one_number_in_two_units_is_two_values(number, first, second):
    [one], [other] = measures_in(first.format(number)), measures_in(second.format(number))
    assert one.equals(other) == (first == second)
    assert (not missing_numbers(first.format(number), second.format(number), rounded=True)) == (first == second)


def test_a_footnote_mark_is_no_part_of_a_value(library, add_html):
    answer = library.chat(add_html("<p>The survey covered 218<sup>3</sup> farms.</p>")).ask(
        "How many farms were covered?"
    )
    assert answer.short in ("218", "218 farms")


def test_a_change_in_a_table_with_decimal_commas_is_checked_against_the_print(library, add_html):
    rows = [["", "2024", "2023"], ["Sales", "9.480,5", "8.230,0"], ["Wages", "2.310", "2.150"]]
    answer = library.chat(add_html(html_table(rows))).ask("What was the change in wages from 2023 to 2024?")
    assert (answer.short, answer.status) == ("160", "verified")


@pytest.mark.parametrize(("seen", "is_verified"), [("68%", True), ("21%", False)])
def test_a_vision_answer_is_verified_only_if_the_print_pairs_it_with_what_was_asked(
    stocked, monkeypatch, seen, is_verified
):
    monkeypatch.setattr(Models, "look", lambda *_: (seen, 0.95))
    query = parse_query("What share of sailings is diesel in the chart?")
    view = stocked.retriever.view([stocked.documents()[0].id], english=True)
    figure = next(hit for hit in stocked.retriever.search(view, query, 5) if hit.element.kind == "figure")
    [candidate] = Extractors(query, view.scope, stocked.retriever.shelf, Stop()).look_at(figure, figure.score)
    assert Verifier(query, view.scope, stocked.models).judge(candidate).verified == is_verified


def test_a_total_under_another_name_is_not_added_to_its_parts(library, add_html):
    rows = [["Revenue", "2023"], ["France", "400"], ["Spain", "120"], ["Italy", "90"], ["Consolidated", "610"]]
    assert library.chat(add_html(html_table(rows))).ask("What was the sum of revenue in 2023?").short != "1,220"


def test_another_firms_figure_does_not_dispute_a_claim_that_names_its_firm(library, add_html):
    for firm, count in (("Marram", 68), ("Skerry", 27)):
        add_html(f"<h1>{firm} Coaches</h1><h3>About us</h3><p>Our fleet consists of {count} vehicles.</p>")
    [claim] = library.check("Marram's fleet consists of 68 vehicles.")
    assert (claim.verdict, claim.backing) == ("supported", None)
