"""What is on a page besides its running text: deletions, ticks, comments, line numbers and overprint."""

import pymupdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rag.pdf import tasks
from rag.pdf.compose import typeset
from rag.pdf.direction import in_reading_order
from tests.pdfs import FILLER, page_with, parsed, passages, put_rows, red_box, saved, text_of

CLAUSE = "The deposit is 500 750 pounds, payable on signing."


def drawn(page, box):
    page.draw_line((box.x0, 96.5), (box.x1, 96.5), width=0.6)


@pytest.mark.parametrize(
    "strike", [drawn, lambda page, box: page.add_strikeout_annot(box)], ids=["drawn", "annotation"]
)
def test_struck_out_words_are_deleted_text(strike):
    document = page_with([CLAUSE, *FILLER])
    page = document[0]
    strike(page, page.search_for("500")[0])
    assert text_of(document).startswith("The deposit is 750 pounds, payable on signing.")
    assert parsed(document)[0].struck == ("500",)


def test_a_deletion_that_touches_its_replacement():
    document = page_with(["The term is 2436 months from the date of signing."])
    drawn(document[0], document[0].search_for("24")[0])
    assert text_of(document) == "The term is 36 months from the date of signing."


@pytest.mark.parametrize(
    ("start", "end", "width"),
    [((72, 102), (320, 102), 0.6), ((30, 96.5), (560, 96.5), 0.6), ((72, 96.5), (320, 96.5), 14)],
    ids=["underline", "grid line", "band of colour"],
)
def test_other_lines_strike_nothing_out(start, end, width):
    document = page_with([CLAUSE])
    document[0].draw_line(start, end, width=width, color=(1, 1, 0.4), overlay=False)
    assert text_of(document) == CLAUSE


def add_widget(page, kind, box, value):
    widget = pymupdf.Widget()
    widget.field_type, widget.field_name, widget.field_value = kind, f"field {box}", value
    widget.rect, widget.text_fontsize = pymupdf.Rect(box), 11
    page.add_widget(widget)


@pytest.mark.parametrize("kind", [pymupdf.PDF_WIDGET_TYPE_CHECKBOX, pymupdf.PDF_WIDGET_TYPE_RADIOBUTTON])
def test_a_choice_is_read_with_its_question(kind):
    document = page_with(["Delivery:"])
    put_rows(document[0], [["Post", "Courier", "Collection"]], [160, 240, 320], y=100)
    for x in (144, 224, 304):
        add_widget(document[0], kind, (x, 90, x + 12, 102), False)
    page = document[0]
    for widget, state in zip(page.widgets(), ["/Off", "/Yes", "/Off"], strict=True):
        document.xref_set_key(widget.xref, "AS", state)
    assert text_of(document) == "Delivery: Courier (ticked). Post, Collection (not ticked)."


def test_a_tick_is_not_a_digit(library, tmp_path):
    document = page_with(["Children:", "Pets:"], step=24)
    for y, value in ((90, True), (114, False)):
        add_widget(document[0], pymupdf.PDF_WIDGET_TYPE_CHECKBOX, (140, y, 152, y + 12), value)
    assert text_of(document) == "Children: yes, ticked. Pets: no, not ticked."
    assert library.chat(library.add(saved(document, tmp_path / "form.pdf"))).ask("How many children?").short != "3"


def test_printed_boxes_are_choices_only_if_one_is_ticked():
    def text(first):
        return text_of(pymupdf.open(stream=typeset(f"<p>Is it furnished? {first} Yes ☐ No</p>")))

    assert text("☒") == "Is it furnished? Yes (ticked). No (not ticked)."
    assert "ticked" not in text("☐")


def test_fields_side_by_side_and_under_their_labels():
    document = pymupdf.open()
    page = document.new_page()
    put_rows(page, [["Surname", "Town"], ["", ""], ["Postcode", ""]], [72, 300], y=100, step=24)
    for box, value in (((130, 88, 280, 104), "Vane"), ((340, 88, 480, 104), "Leith"), ((72, 152, 200, 168), "EH6")):
        add_widget(page, pymupdf.PDF_WIDGET_TYPE_TEXT, box, value)
    assert set(text_of(document).split("\n")) == {"Surname: Vane.", "Town: Leith.", "Postcode: EH6."}


@pytest.mark.parametrize("kind", ["sticky note", "typed", "on a highlight"])
def test_comments_are_read_and_marked(kind, library, tmp_path):
    document, remark = page_with(FILLER), "The next survey is due on 4 June."
    page = document[0]
    if kind == "typed":
        page.add_freetext_annot((72, 140, 400, 160), remark)
    elif kind == "sticky note":
        page.add_text_annot((500, 100), remark)
    else:
        page.add_highlight_annot(page.search_for("dredging")).set_info(content=remark)
    assert [one.text for one in passages(document)] == [" ".join(FILLER), f"Comment: {remark}"]
    answer = library.chat(library.add(saved(document, tmp_path / "minutes.pdf"))).ask("When is the next survey due?")
    assert answer.short == "4 June" and "comment" in " ".join(answer.notes)


def with_actual_text(printed, actual):
    document = page_with([printed])
    [xref] = document[0].get_contents()
    marked = f"/Span <</ActualText ({actual})>> BDC\n".encode() + document.xref_stream(xref) + b"\nEMC"
    document.update_stream(xref, marked)
    return document


def test_replacement_text_that_differs_from_the_print_is_hidden_text():
    document = with_actual_text("The grant was 12 million euros.", "The grant was 70 million euros.")
    assert text_of(document) == "The grant was 12 million euros."
    assert "70" in parsed(document)[0].hidden[0]


def test_replacement_text_may_spell_out_a_ligature():
    document = with_actual_text("The o~ce is open.", "The office is open.")
    assert (text_of(document), parsed(document)[0].hidden) == ("The office is open.", ())


@pytest.mark.parametrize(
    "sentence",
    [
        "הגשר נבנה בשנת 1931 ואורכו 412 מטר.",
        "המחיר הוא 1,250.50 שקלים בחנות Blue Boat בלבד.",
        "تم بناء الجسر في عام 1931 وطوله 412 متر.",
    ],
    ids=["Hebrew", "with Latin words", "Arabic"],
)
def test_numbers_stay_in_right_to_left_sentences(sentence):
    read = text_of(pymupdf.open(stream=typeset(f'<p dir="rtl">{sentence}</p>')))
    places = [[index for index, word in enumerate(text.split()) if word.isascii()] for text in (read, sentence)]
    assert places[0] == places[1]
    assert [word for word in read.split() if word.isascii()] == [word for word in sentence.split() if word.isascii()]


@given(st.lists(st.sampled_from(["שלום", "בית", "1931", "4.5"]), max_size=6), st.randoms())
def test_a_right_to_left_line_reads_the_same_in_any_stored_order(rest, rng):
    said = ["הגשר", *rest]
    pieces = [(-30.0 * index - 25, -30.0 * index, word) for index, word in enumerate(said)]
    rng.shuffle(pieces)
    assert in_reading_order(pieces, 10) == " ".join(said)


BILL = [
    "The authority shall test every lift in the",
    "building at least once in each period of",
    "12 months, and shall keep the results for",
    "no less than 6 years after the test.",
]


@pytest.mark.parametrize(("x", "first"), [(40, 8), (56, 1), (520, 17)])
def test_line_numbers_stay_out_of_the_sentence(x, first):
    document = page_with(BILL)
    put_rows(document[0], [[str(first + index)] for index in range(4)], [x], y=100, step=16)
    assert text_of(document) == " ".join(BILL)


def test_the_numbers_of_steps_are_kept():
    document = page_with(FILLER)
    put_rows(document[0], [["1"], ["2"], ["3"]], [52], y=100, step=16)
    assert f"2 {FILLER[1]}" in text_of(document)


@pytest.mark.parametrize("size", [1, 4, 20], ids=["by the character", "in pieces", "by the line"])
def test_bold_made_by_overprinting_is_read_once(size):
    text, document = "证券代码300218公告2012年", pymupdf.open()
    page = document.new_page()
    for start in range(0, len(text), size):
        for shift in (0, 0.35, 0.7):
            page.insert_text(
                (72 + 12 * start + shift, 100), text[start : start + size], fontname="china-s", fontsize=12
            )
    assert text_of(document) == text


@pytest.mark.parametrize(
    "scrap", ["~ ,;l1 ii", "brochure_v3.indd 4 12/03/24 10:15", FILLER[0].replace("board", "bcard")]
)
def test_unseen_scraps_raise_no_warning(scrap):
    document = page_with(FILLER)
    document[0].insert_text((72, 300), scrap, render_mode=3)
    assert not parsed(document)[0].hidden


@pytest.mark.parametrize("rotation", [90, 180, 270])
@pytest.mark.parametrize(("key", "value"), [("CropBox", "[-50 -80 900 1100]"), ("UserUnit", "1.5")])
def test_boxes_on_turned_pages_of_odd_size(rotation, key, value, tmp_path):
    document = page_with([CLAUSE], color=(1, 0, 0))
    document[0].set_rotation(rotation)
    document.xref_set_key(document[0].xref, key, value)
    document = pymupdf.open(saved(document, tmp_path / "turned.pdf"))
    [element] = passages(document)
    assert element.bbox == pytest.approx(red_box(document), abs=5)

    marked = pymupdf.open(stream=tasks.highlight(tmp_path / "turned.pdf", [(1, [element.bbox], "")]))
    assert marked[0].rect == document[0].rect
    assert red_box(marked) == pytest.approx(element.bbox, abs=8)


def test_page_labels_with_a_repeated_key_do_not_make_pages_unreadable():
    document = page_with(FILLER)
    document.xref_set_key(document.pdf_catalog(), "PageLabels", "<</Nums [0 <</S /r>> 0 <</S /D>>]>>")
    assert text_of(document) == " ".join(FILLER)


def test_prose_that_wraps_round_a_box_stays_whole():
    narrow = [
        "The board met on the",
        "first Monday of each",
        "month to review the",
        "works, and its members",
        "heard reports from",
    ]
    wide = "Captain Vane on dredging, lighting and the state of the quays in the inner harbour."
    document = page_with([*narrow, wide])
    put_rows(
        document[0],
        [["Works in hand", ""], ["Dredging", "40"], ["Lighting", "25"], ["Quays", "35"]],
        [260, 400],
        y=100,
        step=16,
    )
    assert " ".join([*narrow, wide]) in text_of(document)
