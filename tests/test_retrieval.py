import pymupdf
import pytest

from tests.pdfs import FILLER, html_table, page_with, picture_of, put_rows, saved


@pytest.mark.parametrize(
    ("query", "name", "page", "kind"),
    [
        ("What is on page 3?", "ferry", 3, None),
        ("What does the cover show?", "ferry", 1, None),
        ("What does Table 2 list?", "ferry", 3, "table"),
        ("Figure 2", "beehive", 2, "figure"),
        ("What is in the Limitations section?", "beehive", 2, "text"),
        ("What does section 3 cover?", "ferry", 4, None),
        ("How many staff work there?", "ferry", 2, "text"),
        ("compost", "roof", 4, None),
    ],
)
def test_the_best_hit(stocked, query, name, page, kind):
    [doc] = [document for document in stocked.documents() if document.name.startswith(name)]
    best = stocked.search(query, [doc.id])[0]
    assert best.page == page and kind in (None, best.kind)


def test_a_question_about_two_places_gets_both(stocked):
    hits = stocked.search("When was the company founded, and when is the Razorbill due?", k=2)
    assert {hit.page for hit in hits} == {2, 4}


def test_clip_finds_a_picture_that_has_no_words(library, tmp_path):
    document = pymupdf.open()
    for colour, draw in (((0, 0, 1), "draw_rect"), ((1, 0, 0), "draw_oval"), ((0, 0.7, 0), "draw_rect")):
        sketch = pymupdf.open()
        getattr(sketch.new_page(width=200, height=200), draw)((30, 30, 170, 170), color=None, fill=colour)
        page_with(FILLER * 2, document)[-1].insert_image((150, 300, 400, 550), stream=picture_of(sketch))
    library.add(saved(document, tmp_path / "shapes.pdf"))
    assert [
        library.search(f"a picture of a {shape}")[0].page for shape in ("red circle", "green square", "blue square")
    ] == [2, 3, 1]


def test_the_right_one_of_many_near_identical_pages(library, tmp_path):
    document = pymupdf.open()
    for year in range(1990, 2020):
        for region in ("Northern", "Southern", "Coastal"):
            page = page_with(FILLER, document, y=140)[-1]
            page.insert_text((72, 110), f"{region} segment results", fontsize=15, fontname="hebo")
            put_rows(
                page, [["", str(year)], ["Net sales", f"{len(document) * 131:,}"], ["Staff", "40"]], (72, 300), y=220
            )
    library.add(saved(document, tmp_path / "filing.pdf"))
    answer = library.chat().ask("What were net sales of the Southern segment in 2007?")
    assert (answer.citations[0].page, answer.short) == (53, f"{53 * 131:,}")


def test_an_analysts_ratio_is_found_and_worked_out_across_statements(library, add_html):
    income = html_table(
        [["", "2023", "2022"], ["Net sales", "900", "800"], ["Cost of sales", "540", "500"], ["Net income", "60", "45"]]
    )
    balance = html_table([["", "2023", "2022"], ["Total current assets", "300", "280"], ["Total assets", "620", "580"]])
    add_html(
        f"<h3>Consolidated Statements of Income</h3>{income}<p>{' '.join(FILLER)}</p><h3>Consolidated "
        f"Balance Sheets</h3>{balance}"
    )
    answer = library.chat().ask("What was the return on assets in FY2023?")
    assert (answer.short, len(answer.citations)) == ("10%", 2)
    assert "60 ÷ ((620 + 580) ÷ 2) × 100" in answer.text


def test_other_languages_need_no_setting(library, add_html):
    add_html(
        "<p>北码头全长412米，于1931年建成。</p><h3>灯塔</h3><p>港口的灯塔由工程师林海生设计，高28米，每十秒闪光一次，在晴朗的夜晚可以在二十海里以外看到。</p>",
        "zh.pdf",
    )
    add_html(
        f"<p>The lifeboat is called Kittiwake and carries a crew of six.</p><h3>Board</h3><p>{' '.join(FILLER)}</p>",
        "en.pdf",
    )
    assert library.chat().ask("灯塔是谁设计的？").short.endswith("林海生")
    assert "1931" in library.chat().ask("北码头是哪一年建成的？").short
    assert library.search("救生艇叫什么名字？")[0].doc_name == "en.pdf"
    assert library.search("Who designed the lighthouse?")[0].doc_name == "zh.pdf"


def test_a_bibliography_is_not_taken_for_the_papers_own_details(library, add_html):
    add_html(
        "<h2>Tides</h2><p>We presented this study at the Harbour Symposium, a conference on ports.</p>"
        "<h2>References</h2><p>Vane, A. 2019. Dredging. Paper published at the 12th Conference on Coasts.</p>"
    )
    assert "Symposium" in library.search("Which conference was the paper published at?")[0].text
    assert "Vane" in library.search("which conference paper is cited")[0].text
