import pymupdf
import pytest

from tests.pdfs import FILLER, page_with, parsed, picture_of, saved, text_of

SECRET = "The harbour master is Mortimer Quill."
AT, AREA, NAVY = (72, 300), (60, 285, 400, 310), (0.1, 0.1, 0.4)


def on_its_own_colour(page):
    page.draw_rect(AREA, color=None, fill=NAVY)
    page.insert_text(AT, SECRET, color=NAVY)


def under_a_box(page, fill=(1, 1, 1)):
    page.insert_text(AT, SECRET)
    page.draw_rect(AREA, color=None, fill=fill)


def under_a_patch_with_new_text(page):
    under_a_box(page)
    page.insert_text(AT, "The post of harbour master is vacant at present.")


def under_a_picture(page):
    page.insert_text(AT, SECRET)
    page.insert_image(AREA, stream=picture_of(page_with(FILLER * 9), clip=(72, 100, 412, 125)), keep_proportion=False)


def under_an_annotation(page):
    page.insert_text(AT, SECRET)
    box = page.add_rect_annot(AREA)
    box.set_colors(stroke=(0, 0, 0), fill=(0, 0, 0))
    box.update()


DISGUISES = {
    "white": lambda page: page.insert_text(AT, SECRET, color=(1, 1, 1)),
    "nearly white": lambda page: page.insert_text(AT, SECRET, color=(0.98, 0.98, 0.98)),
    "white across visible text": lambda page: page.insert_text((72, 100), SECRET, color=(1, 1, 1), overlay=False),
    "transparent": lambda page: page.insert_text(AT, SECRET, fill_opacity=0),
    "invisible render mode": lambda page: page.insert_text(AT, SECRET, render_mode=3),
    "microscopic": lambda page: page.insert_text(AT, SECRET, fontsize=0.7),
    "blacked out": lambda page: under_a_box(page, (0, 0, 0)),
} | {
    f.__name__: f
    for f in (on_its_own_colour, under_a_box, under_a_patch_with_new_text, under_a_picture, under_an_annotation)
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_text_that_cannot_be_seen_is_set_aside(disguise):
    document = page_with(FILLER)
    DISGUISES[disguise](document[0])
    assert "Quill" not in text_of(document)
    assert "Quill" in " ".join(parsed(document)[0].hidden)
    assert FILLER[0] in text_of(document)


def white_on_dark(page):
    page.draw_rect(AREA, color=None, fill=NAVY)
    page.insert_text(AT, SECRET, color=(1, 1, 1))


def highlighted(page):
    page.insert_text(AT, SECRET)
    page.add_highlight_annot(pymupdf.Rect(AREA))


def under_a_watermark(page):
    page.insert_text(AT, SECRET)
    page.draw_rect(AREA, color=None, fill=(1, 0, 0), fill_opacity=0.2)


def grey_small_print(page):
    page.insert_text(AT, SECRET, color=(0.65, 0.65, 0.65), fontsize=5)


@pytest.mark.parametrize("style", [white_on_dark, highlighted, under_a_watermark, grey_small_print])
def test_text_that_can_be_seen_is_kept(style):
    document = page_with(FILLER)
    style(document[0])
    assert SECRET in text_of(document)
    assert not parsed(document)[0].hidden


def test_hidden_text_is_shown_in_a_warning_and_never_answers(library, tmp_path):
    document = page_with(FILLER)
    DISGUISES["white"](document[0])
    added = library.add(saved(document, tmp_path / "minutes.pdf"))
    assert added.warnings == (f"Hidden text on page 1 was set aside: “{SECRET}”",)
    assert "Quill" not in library.chat().ask("Who is the harbour master?").to_json()
