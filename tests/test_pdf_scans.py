import re

import pymupdf
import pytest

from tests.pdfs import FILLER, page_with, parsed, passages, picture_of, red_box, saved, scan_of, text_of

FACT = "The north pier is 412 metres long."


def original():
    document = page_with(FILLER[:2], size=13, step=20, x=50)
    document[0].insert_text((50, 300), FACT, fontsize=14, color=(0.8, 0, 0))
    return document


@pytest.mark.parametrize("degrees", [0, 3, 90, 180, 270])
def test_a_scan_reads_in_order_and_is_boxed_right_however_it_lies(degrees):
    document = scan_of(original(), degrees)
    [text] = [element for element in passages(document) if element.kind == "text"]
    assert text.text.startswith("The harbour board") and text.text.endswith(FACT)
    assert text.lines[-1].bbox == pytest.approx(red_box(document), abs=7)


def test_a_text_layer_that_agrees_with_its_scan_is_read_once_without_a_warning():
    document = scan_of(original())
    document[0].insert_text((50, 300), FACT, fontsize=14, render_mode=3)
    [page] = parsed(document)
    assert not page.hidden
    assert sum(element.text.count("412") for element in page.elements if element.kind == "text") == 1


def test_a_text_layer_that_changes_a_number_is_set_aside():
    document = scan_of(original())
    document[0].insert_text((50, 300), FACT.replace("412", "975"), fontsize=14, render_mode=3)
    assert parsed(document)[0].hidden == (FACT.replace("412", "975"),)
    assert "412" in text_of(document) and "975" not in text_of(document)


@pytest.mark.parametrize("mapped", [lambda code: 0xE000 + code, lambda code: 97 + (code * 7 + 3) % 26])
def test_a_broken_font_map_is_read_from_the_pixels(mapped):
    document = page_with([*FILLER, FACT])
    entries = "".join(f"<{code:02x}> <{mapped(code):04x}>\n" for code in range(33, 127))
    cmap = document.get_new_xref()
    document.update_object(cmap, "<<>>")
    document.update_stream(
        cmap,
        (
            f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange 94 beginbfchar\n{entries}endbfchar endcmap"
        ).encode(),
    )
    document.xref_set_key(document[0].get_fonts()[0][0], "ToUnicode", f"{cmap} 0 R")
    assert not re.search("pier", pymupdf.open(stream=document.tobytes())[0].get_text())
    assert FACT in text_of(document)


def test_scans_mixed_with_text_pages_and_print_inside_a_picture_are_found(library, tmp_path):
    document = scan_of(original(), into=page_with(FILLER))
    sign = page_with(["Emergency telephone: 555 0142", "Lifeboat station"], size=16, step=26)
    page_with(FILLER * 3, document)[-1].insert_image(
        (72, 300, 372, 400), stream=picture_of(sign, clip=(60, 70, 360, 170))
    )
    library.add(saved(document, tmp_path / "mixed.pdf"))
    assert library.search("lifeboat", k=1)[0].signals["keywords"] > 0  # before the picture was ever retrieved
    length, phone = (
        library.chat().ask(question)
        for question in ("How long is the north pier?", "What is the emergency telephone number?")
    )
    assert (length.short, length.citations[0].page) == ("412 metres", 2)
    assert (phone.short, phone.citations[0].page, phone.citations[0].kind) == ("555 0142", 3, "figure")
