import pymupdf
import pytest

from rag.pdf.compose import typeset
from tests.pdfs import cells_of, html_table, page_with, passages, put_rows

ROWS = [["", "2023", "2022"], ["Dues", "1,204", "1,150"], ["Rents", "(310)", "295"], ["Total", "894", "1,445"]]
CELLS = {(row[0], year): value for row in ROWS[1:] for year, value in zip(ROWS[0][1:], row[1:], strict=True)}


def blank():
    document = pymupdf.open()
    document.new_page()
    return document


@pytest.mark.parametrize(
    "css", ["td {border: 1px solid black; padding: 3px}", "td {padding: 1px 5px; text-align: right}"]
)
def test_cells_know_their_headers_with_or_without_rules(css):
    assert cells_of(pymupdf.open(stream=typeset(html_table(ROWS), css))) == CELLS


def test_a_merged_header_covers_its_columns():
    document = blank()
    put_rows(document[0], [["North", "South"]], (238, 398), y=102)
    rows = [["", "2023", "2022", "2023", "2022"], ["Dues", "11", "12", "13", "14"], ["Rents", "21", "22", "23", "24"]]
    put_rows(document[0], rows, (72, 200, 280, 360, 440))
    cells = cells_of(document)
    assert (cells["Dues", "North 2022"], cells["Rents", "South 2023"]) == ("12", "23")


def test_wrapped_labels_spaced_currency_signs_and_sections():
    document = blank()
    rows = [
        ["", "", "2023", "", "2022"],
        ["Income:", "", "", "", ""],
        ["Dues from vessels and", "", "", "", ""],
        ["their cargoes", "$", "1,204", "$", "1,150"],
        ["Rents", "", "310", "", "295"],
    ]
    put_rows(document[0], rows, (72, 250, 285, 350, 385), step=13)
    [table] = passages(document)
    cell = next(cell for cell in table.cells if cell.text == "$1,150")
    assert (cell.section, cell.row_header, cell.column_header) == (
        "Income",
        "Dues from vessels and their cargoes",
        "2022",
    )


def test_a_header_carries_over_a_page_break():
    document = blank()
    put_rows(document[0], ROWS[:3], (72, 250, 350), y=700)
    put_rows(document.new_page(), [["Fines", "17", "19"], ["Tolls", "5", "6"]], (72, 250, 350))
    assert cells_of(document)["Tolls", "2022"] == "6"


def test_a_raised_footnote_mark_does_not_become_a_digit():
    document = pymupdf.open(stream=typeset(html_table(ROWS).replace("1,204", "1,204<sup>1</sup>")))
    assert cells_of(document)["Dues", "2023"] == "1,204¹"


def test_a_vector_chart_is_a_figure_whose_values_know_their_category_and_series():
    document = blank()
    page, colours = document[0], {"Inbound": (0.1, 0.3, 0.7), "Outbound": (0.9, 0.5, 0.1)}
    values = {("Coal", "Inbound"): 140, ("Coal", "Outbound"): 35, ("Grain", "Inbound"): 62, ("Grain", "Outbound"): 118}
    for index, ((cargo, way), value) in enumerate(values.items()):
        x = 120 + 34 * index + 30 * (index // 2)
        page.draw_rect((x, 400 - value, x + 30, 400), color=None, fill=colours[way])
        page.insert_text((x + 7, 396 - value), str(value), fontsize=9)
        if way == "Inbound":
            page.insert_text((x + 20, 413), cargo, fontsize=9)
    page.draw_line((110, 400), (300, 400))
    for index, (way, colour) in enumerate(colours.items()):
        page.draw_rect((130 + 80 * index, 421, 138 + 80 * index, 429), color=None, fill=colour)
        page.insert_text((142 + 80 * index, 428), way, fontsize=9)
    page.insert_text((110, 455), "Figure 3: Cargo handled, in kilotonnes", fontsize=10)
    figure = next(element for element in passages(document) if element.kind == "figure")
    assert figure.caption == "Figure 3: Cargo handled, in kilotonnes"
    assert cells_of(document) == {key: str(value) for key, value in values.items()}


def test_a_shaded_table_is_not_a_chart():
    document = blank()
    for index in range(4):
        for left, right in ((66, 240), (240, 340), (340, 420)):
            document[0].draw_rect((left, 107 + 18 * index, right, 125 + 18 * index), color=None, fill=(0.8, 0.9, 1))
    put_rows(document[0], ROWS, (72, 250, 350))
    assert [element.kind for element in passages(document)] == ["table"]


def test_dot_leaders_are_no_part_of_a_label():
    document = page_with([])
    rows = [
        ["", "2023", "2022"],
        ["Fuel" + "." * 30, "7.9", "9.4"],
        ["Crew" + "." * 30, "5.1", "4.8"],
        ["Total", "13", "14.2"],
    ]
    put_rows(document[0], rows, [72, 260, 340])
    assert cells_of(document)["Fuel", "2022"] == "9.4"
