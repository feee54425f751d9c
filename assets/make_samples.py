"""Makes the three sample PDFs in rag/samples. Every organisation, place and figure in them is invented."""

import io
from collections.abc import Sequence
from pathlib import Path

import pymupdf
from PIL import Image, ImageFilter, ImageOps

OUT = Path(__file__).parent.parent / "rag" / "samples"

Colour = tuple[float, float, float]
Area = tuple[float, float, float, float]
NAVY, TEAL, SAND, CORAL = (0.07, 0.18, 0.31), (0.05, 0.52, 0.55), (0.96, 0.94, 0.89), (0.91, 0.44, 0.29)
GREY, PALE, WHITE, GREEN = (0.4, 0.44, 0.48), (0.86, 0.88, 0.9), (1.0, 1.0, 1.0), (0.16, 0.38, 0.24)

REPORT_STYLE = """* {font-family: sans-serif} p {font-size: 10.5pt; line-height: 1.5; color: #22303c; margin: 0 0 9pt}
h2 {font-size: 19pt; color: #122e4f; margin: 0 0 10pt} h3 {font-size: 12.5pt; color: #0d858c; margin: 10pt 0 5pt}"""
PAPER_STYLE = """* {font-family: serif} p {font-size: 9.8pt; line-height: 1.28; text-align: justify; margin: 0 0 6pt}
h2 {font-size: 11.5pt; margin: 7pt 0 4pt}"""


def prose(page: pymupdf.Page, area: Area, html: str, style: str) -> None:
    spare, _ = page.insert_htmlbox(area, html, css=style, scale_low=1)
    if spare < 0:
        raise ValueError(f"This does not fit: {html[:60]}")


def label(
    page: pymupdf.Page,
    x: float,
    y: float,
    text: str,
    size: float,
    colour: Colour = NAVY,
    font: str = "helv",
    align: float = 0,
) -> None:
    """`align` is 0 for flush left at x, 0.5 for centred and 1 for flush right."""
    page.insert_text(
        (x - align * pymupdf.get_text_length(text, font, size), y), text, fontsize=size, color=colour, fontname=font
    )


def table(
    page: pymupdf.Page, area: Area, rows: Sequence[Sequence[str]], size: float, first: float, banded: bool
) -> None:
    x0, y0, x1, y1 = area
    height, width = (y1 - y0) / len(rows), (x1 - x0) * (1 - first) / (len(rows[0]) - 1)
    regular, bold = ("helv", "hebo") if banded else ("tiro", "tibo")
    for index, row in enumerate(rows):
        top = y0 + index * height
        if banded and index % 2 == 0:
            page.draw_rect((x0, top, x1, top + height), color=None, fill=SAND if index else NAVY)
        font = bold if index == 0 or row[0].startswith("Total") else regular
        colour, baseline = (
            WHITE if banded and not index else NAVY if banded else (0, 0, 0),
            top + height / 2 + size * 0.35,
        )
        label(page, x0 + 7, baseline, row[0], size, colour, font)
        for column, cell in enumerate(row[1:], 1):
            label(page, x0 + (x1 - x0) * first + column * width - 7, baseline, cell, size, colour, font, align=1)
    for y in (y1,) if banded else (y0, y0 + height, y1):
        page.draw_line((x0, y), (x1, y), width=0.7)


def bars(page: pymupdf.Page, area: Area, values: dict[str, float], size: float, colour: Colour, unit: str = "") -> None:
    x0, y0, x1, y1 = area
    floor, lane = y1 - 2 * size, (x1 - x0) / len(values)
    for index, (name, value) in enumerate(values.items()):
        middle, top = x0 + (index + 0.5) * lane, floor - (floor - y0 - 2 * size) * value / max(values.values())
        page.draw_rect((middle - 0.3 * lane, top, middle + 0.3 * lane, floor), color=None, fill=colour)
        label(page, middle, top - 0.5 * size, f"{value:g}{unit}", size, font="hebo", align=0.5)
        label(page, middle, floor + 1.4 * size, name, size, GREY, align=0.5)
    page.draw_line((x0, floor), (x1, floor), color=GREY, width=0.7)


def flow(page: pymupdf.Page, area: Area, steps: Sequence[str], size: float, colour: Colour) -> None:
    x0, y0, x1, y1 = area
    lane, middle = (x1 - x0 + 2 * size) / len(steps), (y0 + y1) / 2
    for index, step in enumerate(steps):
        left, right = x0 + index * lane, x0 + (index + 1) * lane - 2 * size
        page.draw_rect((left, y0, right, y1), color=colour, fill=SAND, radius=0.15, width=1.1)
        label(page, (left + right) / 2, middle + 0.35 * size, step, size, align=0.5)
        if index < len(steps) - 1:
            tip = right + 1.7 * size
            page.draw_line((right + 2, middle), (tip - 2, middle), color=colour, width=1.1)
            page.draw_polyline(
                [(tip, middle), (tip - 5, middle - 3), (tip - 5, middle + 3)], color=None, fill=colour, closePath=True
            )


def report() -> pymupdf.Document:
    document = pymupdf.open()
    cover = document.new_page()
    cover.draw_rect(cover.rect, color=None, fill=NAVY)
    for top, colour in ((560, TEAL), (625, (0.2, 0.66, 0.67)), (695, SAND)):
        wave = cover.new_shape()
        wave.draw_bezier((0, top), (190, top - 90), (380, top + 80), (595, top - 40))
        wave.draw_polyline([(595, top - 40), (595, 842), (0, 842)])
        wave.finish(color=None, fill=colour)
        wave.commit()
    cover.draw_circle((470, 430), 42, color=None, fill=CORAL)
    label(cover, 60, 200, "Skerrow Ferries", 42, WHITE, "hebo")
    label(cover, 60, 240, "Annual Report 2023", 24, SAND)
    label(cover, 60, 275, "A sample document about an invented company", 11, PALE)

    for number in (2, 3, 4):
        page = document.new_page()
        label(page, 60, 46, "Skerrow Ferries Annual Report 2023", 8, GREY)
        label(page, 535, 806, str(number), 8, GREY, align=1)
        page.draw_line((60, 54), (535, 54), color=PALE)

    prose(
        document[1],
        (60, 90, 535, 440),
        """
        <h2>1 The year in review</h2>
        <p>Skerrow Ferries links the port of Alderhythe with the four inhabited islands of the Skerrow Sound. The
        company was founded in 1968 and now runs nine vessels on five routes. It carried 2.9 million passengers in
        2023, more than in any earlier year.</p>
        <p>Revenue rose because the Tern Island route returned to a full summer timetable and freight contracts were
        renewed at higher rates. Fuel costs fell for the first time in five years, as the electric ferry
        <i>Guillemot</i> replaced two diesel boats on the shortest crossing.</p>
        <h3>Reliability</h3>
        <p>Across the network, 94% of sailings left within ten minutes of the timetable. Storms cancelled 212
        sailings, most of them in November. The new breakwater at North Holm, which opened in September, should keep
        that harbour usable in all but the worst weather.</p>
        <h3>People</h3>
        <p>The company employed 614 people at the end of the year. Eighteen apprentices joined the engineering and
        deck programmes, and two thirds of them live on the islands.</p>
        """,
        REPORT_STYLE,
    )
    bars(document[1], (70, 470, 525, 690), {"2019": 2.4, "2020": 1.1, "2021": 1.7, "2022": 2.6, "2023": 2.9}, 10, TEAL)
    label(document[1], 60, 715, "Figure 1: Passengers carried each year, in millions", 9.5, GREY)

    prose(
        document[2],
        (60, 90, 535, 190),
        """
        <h2>2 Financial results</h2>
        <p>Operating profit more than doubled, although wages and harbour dues both rose. The board proposes to keep
        all of it in the business, to pay for the next electric vessel.</p>
        """,
        REPORT_STYLE,
    )
    label(document[2], 60, 200, "Table 1: Income statement (in millions)", 9.5, GREY)
    table(
        document[2],
        (60, 210, 535, 450),
        [
            ["", "2023", "2022", "2021"],
            ["Passenger fares", "$31.6", "$27.0", "$17.9"],
            ["Freight", "13.4", "11.8", "10.6"],
            ["Catering and retail", "3.2", "2.7", "1.4"],
            ["Total revenue", "48.2", "41.5", "29.9"],
            ["Wages", "21.3", "19.6", "17.8"],
            ["Fuel", "7.9", "9.4", "6.1"],
            ["Harbour dues", "4.6", "4.1", "3.7"],
            ["Maintenance", "6.8", "5.2", "4.9"],
            ["Operating profit", "7.6", "3.2", "(2.6)"],
        ],
        10,
        0.46,
        banded=True,
    )
    label(document[2], 60, 510, "Table 2: Routes in 2023", 9.5, GREY)
    table(
        document[2],
        (60, 520, 535, 664),
        [
            ["Route", "Crossing minutes", "Sailings", "On time"],
            ["Tern Island", "55", "4,120", "93%"],
            ["North Holm", "95", "1,460", "86%"],
            ["Little Skerrow", "12", "9,830", "98%"],
            ["Great Skerrow", "35", "5,270", "95%"],
            ["Sound Circular", "140", "610", "89%"],
        ],
        10,
        0.34,
        banded=True,
    )

    prose(
        document[3],
        (60, 90, 535, 390),
        """
        <h2>3 Fleet and outlook</h2>
        <p>The <i>Guillemot</i> entered service in March 2023. She carries 240 passengers and 32 cars, and recharges
        in eight minutes while loading. Her sister ship, the <i>Razorbill</i>, is being built at the Marram Point yard
        and is due in spring 2025.</p>
        <h3>Emissions</h3>
        <p>The company aims to halve its carbon emissions by 2030. The longest routes cannot yet be run on batteries,
        so the plan for them rests on slower winter sailings and cleaner hulls.</p>
        <h3>Risks</h3>
        <p>The main risks for the coming year are:</p>
        <p>• a late grid connection at Alderhythe</p>
        <p>• a shortage of qualified engineers</p>
        <p>• more frequent winter storms</p>
        """,
        REPORT_STYLE,
    )
    bars(document[3], (70, 420, 525, 640), {"Diesel": 68, "Electric": 21, "Hybrid": 11}, 10, CORAL, "%")
    label(document[3], 60, 665, "Figure 2: Share of sailings by type of engine", 9.5, GREY)
    return document


def paper() -> pymupdf.Document:
    document = pymupdf.open()
    page = document.new_page()
    label(page, 297, 92, "HiveEar: Forecasting Honeybee Swarms from Sound", 19, (0, 0, 0), "tibo", 0.5)
    label(page, 297, 116, "A sample paper describing an invented study", 11, GREY, "tiit", 0.5)
    prose(
        page,
        (56, 145, 288, 600),
        """
        <h2>Abstract</h2>
        <p>A colony that swarms takes half its workers with it, and a beekeeper who is not there loses them. We
        describe HiveEar, a battery-powered listener that forecasts a swarm from the sound inside the hive. In a trial
        on 120 hives it warned of 91% of swarms, a median of 6 days before they left, and raised fewer false alarms
        than weighing the hive.</p>
        <h2>1 Introduction</h2>
        <p>Keepers look for queen cells by opening each hive weekly in spring. An inspection takes a quarter of an
        hour, chills the brood, and still misses cells that are hidden at the edge of a comb.</p>
        <p>Sound offers another way in. As a colony prepares to divide, more of its workers fan and buzz at once, and
        the hum of the hive rises in pitch. The change is too slow for a person to notice, but it is easy to
        measure.</p>
        <p>Our aim was a device that costs less than a lost swarm, lasts a season on one charge, and sends nothing but
        a daily score over the radio.</p>
        <h2>2 Method</h2>
        <p>Each unit holds one microphone behind a mesh that the bees cannot seal with wax. It records for 30 seconds
        every quarter of an hour, at a sampling rate of 8 kHz. Between recordings it sleeps, drawing 14 µA.</p>
        """,
        PAPER_STYLE,
    )
    prose(
        page,
        (308, 145, 540, 600),
        """
        <p>Figure 1 shows the architecture. A filter bank reduces each recording to 40 bands. A small recurrent
        network reads the last three days of these and gives the chance of a swarm within the week. An alert is sent
        when that chance is ≥ 0.8 on two days running.</p>
        <p>Recordings made during rain are discarded, because drops striking the roof mask the band where the colony
        is loudest. This removed about one recording in nine.</p>
        <h2>3 Field trial</h2>
        <p>The trial ran from April to July at six apiaries in the Wendle Valley. Keepers managed their hives as usual
        and were not shown the forecasts. A camera over each entrance recorded the true time of every swarm.</p>
        <p>We trained on five apiaries and tested on the sixth, in turn, so that no colony was ever used for both.
        Forty-four swarms were seen in all.</p>
        <p>For comparison, every hive also stood on a scale and carried a thermometer in the brood nest. Both are sold
        today as swarm detectors, and we tuned their thresholds in the same way as our own.</p>
        """,
        PAPER_STYLE,
    )
    flow(page, (70, 640, 525, 690), ["Microphone", "Filter bank", "Recurrent network", "Radio alert"], 9.5, TEAL)
    label(page, 297, 720, "Figure 1: The HiveEar architecture, from sound to alert.", 9.5, (0, 0, 0), "tiro", 0.5)

    page = document.new_page()
    label(page, 56, 92, "Table 1: Swarm forecasts by each detector.", 9.5, (0, 0, 0), "tiro")
    table(
        page,
        (56, 100, 288, 190),
        [
            ["Detector", "Recall", "Precision", "Lead days"],
            ["Thermometer", "52%", "61%", "1"],
            ["Hive scale", "66%", "58%", "2"],
            ["Inspection", "77%", "94%", "5"],
            ["HiveEar", "91%", "83%", "6"],
        ],
        9,
        0.32,
        banded=False,
    )
    prose(
        page,
        (56, 205, 288, 600),
        """
        <h2>4 Results</h2>
        <p>HiveEar found more swarms than any other detector, and found them sooner (Table 1). Weekly inspection
        remains the most precise, since a keeper who sees a queen cell is rarely wrong.</p>
        <p>Most false alarms came from colonies that were replacing an old queen without swarming. Such colonies sound
        much the same for the first few days.</p>
        <p>Battery life depends on how often the unit listens (Figure 2). At the interval we used, one charge outlasts
        the swarming season.</p>
        """,
        PAPER_STYLE,
    )
    bars(page, (318, 85, 535, 235), {"5 min": 58, "15 min": 164, "30 min": 290, "60 min": 470}, 8.5, NAVY)
    label(page, 308, 256, "Figure 2: Battery life in days, by recording interval.", 9.5, (0, 0, 0), "tiro")
    prose(
        page,
        (308, 275, 540, 600),
        """
        <h2>5 Limitations</h2>
        <p>All the colonies were of one subspecies and lived in wooden hives. Polystyrene hives damp high frequencies,
        and the network would probably need to be trained again for them.</p>
        <h2>6 Conclusion</h2>
        <p>A microphone and a small network can give a beekeeper most of a week to prepare for a swarm. The parts for
        one unit cost $23, which is far less than a new colony.</p>
        """,
        PAPER_STYLE,
    )
    for number, page in enumerate(document, 1):
        label(page, 297, 800, str(number), 9, (0, 0, 0), "tiro", 0.5)
    return document


def deck() -> pymupdf.Document:
    slides = pymupdf.open()

    def slide(title: str, *points: str) -> pymupdf.Page:
        page = slides.new_page(width=720, height=405)
        page.draw_rect((0, 0, 14, 405), color=None, fill=GREEN)
        label(page, 52, 70, title, 27, GREEN, "hebo")
        for index, point in enumerate(points):
            page.draw_circle((58, 133 + 50 * index), 3.5, color=None, fill=CORAL)
            label(page, 74, 140 + 50 * index, point, 19)
        return page

    page = slides.new_page(width=720, height=405)
    page.draw_rect(page.rect, color=None, fill=GREEN)
    for x, radius, colour in ((640, 120, (0.27, 0.52, 0.33)), (520, 70, (0.55, 0.72, 0.42)), (690, 45, CORAL)):
        page.draw_circle((x, 400), radius, color=None, fill=colour)
    label(page, 52, 160, "The Corn Exchange Roof Farm", 36, WHITE, "hebo")
    label(page, 52, 200, "Results of the first season", 21, SAND)
    label(page, 52, 236, "A sample deck about an invented project", 14, SAND)
    slide(
        "What we built",
        "The farm covers 850 square metres of the old market roof.",
        "It opened on 6 May 2023 with 64 raised beds.",
        "Rainwater tanks supply 70% of the irrigation.",
        "Forty volunteers keep it running.",
    )
    bars(
        slide("Harvest by crop, in kilograms"),
        (70, 100, 670, 370),
        {"Tomatoes": 940, "Lettuce": 610, "Beans": 380, "Herbs": 125},
        17,
        GREEN,
    )
    flow(
        slide("Where the food waste goes"),
        (56, 170, 680, 250),
        ["Market stalls", "Compost bins", "Raised beds", "Food bank"],
        17,
        GREEN,
    )
    slide(
        "Next season",
        "A greenhouse will be added on the south side.",
        "The greenhouse will cost $18,500.",
        "School visits will start in April.",
    )

    scanned = pymupdf.open()
    for number, page in enumerate(slides):
        image = (
            page.get_pixmap(dpi=130)
            .pil_image()
            .rotate(0.5 * (-1) ** number, Image.Resampling.BICUBIC, fillcolor="white")
        )
        image = ImageOps.posterize(
            Image.blend(image.filter(ImageFilter.GaussianBlur(0.5)), Image.new("RGB", image.size, "#e9e2cf"), 0.1), 7
        )
        picture = io.BytesIO()
        image.save(picture, "JPEG", quality=72)
        scanned.new_page(width=720, height=405).insert_image((0, 0, 720, 405), stream=picture.getvalue())
    return scanned


if __name__ == "__main__":
    for name, make in {"ferry-annual-report": report, "beehive-paper": paper, "roof-farm-slides": deck}.items():
        with make() as made:
            made.subset_fonts()
            made.ez_save(OUT / f"{name}.pdf", no_new_id=True)
