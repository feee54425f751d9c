import pymupdf
import pytest

from rag.pdf import assemble
from tests.pdfs import FILLER, page_with, parsed, passages, red_box, text_of

FACT = "The north pier is 412 metres long and was finished in 1931."


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("crop", [None, (40, 60, 520, 700)])
@pytest.mark.parametrize("written_at", [0, 90])
def test_boxes_are_where_a_viewer_shows_the_text(rotation, crop, written_at):
    document = pymupdf.open()
    page = document.new_page()
    page.insert_text((100, 560), FACT, color=(1, 0, 0), rotate=written_at)
    if crop:
        page.set_cropbox(crop)
    page.set_rotation(rotation)
    [element] = passages(document)
    assert element.text == FACT
    assert element.lines[0].bbox == pytest.approx(red_box(document), abs=4)


def test_two_columns_are_read_one_after_the_other_even_when_stored_interleaved():
    left = [f"left column line {word} runs on without any stop" for word in "one two three four five".split()]
    right = [line.replace("left", "right") for line in left]
    document = pymupdf.open()
    page = document.new_page()
    for index, pair in enumerate(zip(left, right, strict=True)):
        for x, line in zip((50, 310), pair, strict=True):
            page.insert_text((x, 120 + 13 * index), line, fontsize=10)
    assert " ".join(text_of(document).split()) == " ".join(left + right)


def test_running_headers_and_page_numbers_are_not_repeated_in_passages():
    document = pymupdf.open()
    for number in range(1, 6):
        page = page_with([f"Berth {number} was inspected and found to be sound."], document)[-1]
        page.insert_text((72, 40), "Harbour Board Minutes", fontsize=9)
        page.insert_text((290, 810), f"Page {number} of 5", fontsize=9)
    text = text_of(document)
    assert text.count("Harbour Board Minutes") == 1
    assert "of 5" not in text
    assert text.count("was inspected") == 5


def test_passages_stand_under_their_headings_across_pages():
    document = page_with(FILLER, y=160)
    document[0].insert_text((72, 110), "2 Dredging", fontsize=16, fontname="hebo")
    document[0].insert_text((72, 135), "2.1 Costs", fontsize=12, fontname="hebo")
    page_with([FACT], document)
    assert passages(document)[-1].headings == ("2 Dredging", "2.1 Costs")


def test_ligatures_and_line_end_hyphens_are_mended_but_compounds_keep_theirs():
    document = pymupdf.open()
    writer = pymupdf.TextWriter(document.new_page().rect)
    lines = ["The \ufb01nal report on the \ufb02ood recom-", "mends a barrier of a well-", "known design, at ≥ 5 µm."]
    for index, line in enumerate(lines):
        writer.append((72, 100 + 14 * index), line)
    writer.write_text(document[0])
    assert text_of(document) == "The final report on the flood recommends a barrier of a well-known design, at ≥ 5 µm."


def test_filled_form_fields_are_read_beside_their_labels():
    document = page_with(["Name of vessel:", *FILLER], step=40)
    widget = pymupdf.Widget()
    widget.field_type, widget.field_name, widget.field_value = pymupdf.PDF_WIDGET_TYPE_TEXT, "vessel", "Kittiwake"
    widget.rect, widget.text_fontsize = pymupdf.Rect(160, 88, 300, 104), 11
    document[0].add_widget(widget)
    assert "Name of vessel: Kittiwake" in text_of(document)


def test_page_labels_come_from_the_file_or_from_printed_numbers():
    labelled, printed = pymupdf.open(), pymupdf.open()
    for number in range(6):
        page_with(FILLER, labelled)
        page_with(FILLER, printed)[-1].insert_text((290, 810), str(number + 41))
    labelled.set_page_labels([{"startpage": 0, "style": "r"}, {"startpage": 4, "style": "D"}])
    for document, expected in ((labelled, "i ii iii iv 1 2"), (printed, "41 42 43 44 45 46")):
        pages = parsed(document)
        assert [assemble.survey(pages).label(page) for page in pages] == expected.split()


def test_chinese_lines_join_without_spaces():
    document = page_with(["北码头全长四百一十二米，于一九三一年建成，是港", "口最长的码头。"], fontname="china-s")
    assert text_of(document) == "北码头全长四百一十二米，于一九三一年建成，是港口最长的码头。"


def test_a_long_paragraph_splits_between_sentences_and_keeps_each_lines_box():
    document = page_with(
        [f"Sentence number {index} describes the quay in plain words." for index in range(40)], step=14
    )
    parts = passages(document)
    assert len(parts) > 1
    for part in parts:
        assert part.text.startswith("Sentence") and part.text.endswith("words.")
        for line in part.lines:
            assert document[0].get_textbox(line.bbox).count(part.text[line.start : line.end]) == 1
