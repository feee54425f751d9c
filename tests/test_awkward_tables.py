"""Tables whose shape misleads: empty cells, merged cells, running balances and grades."""

import pymupdf
import pytest

from rag.pdf.compose import typeset
from tests.pdfs import cells_of, html_table, put_rows, text_of

RATINGS = html_table(
    [
        ["Parameter", "Min", "Typ", "Max", "Unit"],
        ["Output ripple", "", "", "40", "mV"],
        ["Standby current", "", "2", "9", "mA"],
        ["Clock rate", "4", "", "48", "MHz"],
    ]
)
HEAD = ["Date", "Description", "Debit", "Credit", "Balance"]
ENTRIES = [
    ["1 Mar", "Brought forward", "", "", "500.00"],
    ["2 Mar", "Chemist", "12.40", "", "487.60"],
    ["5 Mar", "Wages", "", "800.00", "1,287.60"],
    ["7 Mar", "Chemist", "7.10", "", "1,280.50"],
    ["9 Mar", "Rent", "600.00", "", "680.50"],
    ["11 Mar", "Chemist", "5.00", "", "675.50"],
]
NEXT_PAGE = "<div style='page-break-before: always'>{}</div>"
STATEMENT = html_table([HEAD, *ENTRIES[:4]]) + NEXT_PAGE.format(html_table([HEAD, *ENTRIES[4:]]))
GRADES = html_table([["Grade", "Lowest mark"], ["A", "90"], ["A-", "85"], ["C+", "67"], ["C", "63"], ["C-", "60"]])


@pytest.mark.parametrize(
    ("html", "question", "short"),
    [
        (RATINGS, "What is the maximum standby current?", "9"),
        (RATINGS, "What is the typical standby current?", "2"),
        (RATINGS, "What is the minimum output ripple?", None),
        (STATEMENT, "How much did I pay the chemist altogether?", "24.50"),
        (STATEMENT, "What was the final balance?", "675.50"),
        (GRADES, "What is the lowest mark for a C+?", "67"),
        (GRADES, "What is the lowest mark for a C-?", "60"),
        (GRADES, "What is the lowest mark for a C?", "63"),
        (GRADES, "What is the lowest mark for an A?", "90"),
    ],
)
def test_the_right_cell_answers(library, add_html, html, question, short):
    assert library.chat(add_html(html)).ask(question).short == short


def test_a_row_with_empty_cells_names_its_columns():
    assert "Standby current | Typ: 2 | Max: 9 | Unit: mA" in text_of(pymupdf.open(stream=typeset(RATINGS)))


@pytest.mark.parametrize(("labelled", "ruled"), [(0, True), (1, True), (2, True), (0, False), (1, False)])
def test_a_label_merged_down_its_rows_belongs_to_each(labelled, ruled):
    document = pymupdf.open()
    page = document.new_page()
    rows = [
        [ship * (index == labelled), cabin, str(base + 10 * index)]
        for ship, base in (("Puffin", 40), ("Gannet", 70))
        for index, cabin in enumerate(["Inside", "Outside", "Suite"])
    ]
    put_rows(page, [["Ship", "Cabin", "Fare"], *rows], [72, 180, 280])
    for index in range(8 * ruled):
        page.draw_line((66 if index in (0, 1, 4, 7) else 170, 107 + 18 * index), (330, 107 + 18 * index))
    cells = cells_of(document)
    assert (cells["Puffin Suite", "Fare"], cells["Gannet Inside", "Fare"]) == ("60", "70")


def test_a_first_row_of_data_is_not_a_header():
    rows = [["Vessel", "Kittiwake"], ["Home port", "Leith"], ["Crew", "12"], ["Flag", "Scotland"]]
    cells = cells_of(pymupdf.open(stream=typeset(html_table(rows))))
    assert cells == {(name, ""): value for name, value in rows}


def test_headings_that_span_columns_beside_ones_that_span_rows():
    document = pymupdf.open()
    page = document.new_page()
    put_rows(page, [["Port", "Arrivals", "Departures", "Total"]], [72, 205, 340, 470], y=100)
    xs = [72, 170, 245, 315, 390, 470]
    put_rows(page, [["", "Cargo", "Ferry", "Cargo", "Ferry", ""]], xs, y=116)
    put_rows(
        page,
        [["Leith", "1,110", "1,220", "1,330", "1,440", "5,100"], ["Oban", "10", "20", "30", "40", "100"]],
        xs,
        y=136,
    )
    cells = cells_of(document)
    assert (cells["Oban", "Departures Ferry"], cells["Oban", "Total"]) == ("40", "100")


def test_stacked_bars_take_their_series_from_the_colours_of_the_top_one():
    document = pymupdf.open()
    page = document.new_page()
    put_rows(page, [["Against", "Unsure", "For"]], [180, 250, 330], y=112)
    for row, (town, shares) in enumerate([("Leith", (25, 20, 55)), ("Oban", (60, 27, 13)), ("Wick", (11, 17, 72))]):
        x, y = 160, 120 + 20 * row
        page.insert_text((110, y + 11), town, fontsize=10)
        for share, fill in zip(shares, [(1, 0.6, 0.6), (0.8, 0.8, 0.8), (0.6, 0.8, 1)], strict=True):
            page.draw_rect((x, y, x + 3 * share, y + 15), color=None, fill=fill)
            page.insert_text((x + 1.5 * share - 5, y + 11), str(share), fontsize=10)
            x += 3 * share
    assert "Oban | Against: 60 | Unsure: 27 | For: 13" in text_of(document)


def test_a_writer_cannot_fill_an_empty_cell_from_another_row(scripted, tmp_path):
    (tmp_path / "ratings.pdf").write_bytes(typeset(RATINGS))
    chat = scripted("The minimum output ripple is **4 mV**.", docs=scripted.library.add(tmp_path / "ratings.pdf"))
    assert chat.ask("What is the minimum output ripple?").status == "not_found"
