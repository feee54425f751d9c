"""PDFs of charts and diagrams with known answers. No public set that we may train on has images."""

import io
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.image import imread

from rag.evaluate.cases import Case

FIGURES_EACH = 5
AS_PIXELS = 0.25  # the share that are pictures, whose labels need OCR

Asked = list[tuple[str, str]]  # questions and their answers

MEASURES = (
    "orders, visitors, complaints, repairs, permits, donations, rainfall, exports, enrolments, downloads, bookings, "
    "deliveries, vacancies, inspections, subscribers, refunds, emissions, accidents, loans, tickets"
).split(", ")
GROUPS = {
    "region": "North South East West Central Coastal Upland".split(),
    "department": "Finance Legal Design Logistics Research Support Marketing".split(),
    "channel": "Web Phone Post Kiosk Mobile Counter Agent".split(),
    "season": "Spring Summer Autumn Winter".split(),
    "material": "Timber Steel Glass Copper Rubber Cement Cotton".split(),
}
STEPS = "Intake Screening Sorting Review Approval Packing Testing Dispatch Billing Archive Washing Labelling".split()
PLACES = ("", "", " in the chart", " according to the figure", " in the {shape}")
COLOURS = ("#3b7ea1", "#c8553d", "#6a994e", "#e0a030", "#7b5ea7", "#588b8b")


def _values(rng: random.Random, count: int) -> list[int]:
    return rng.sample(range(12, rng.choice([99, 900])), count)


def _by_group(labels: list[str], values: list[int], group: str, measure: str, rng: random.Random) -> Asked:
    label, value = rng.choice(list(zip(labels, values, strict=True)))
    lookup = rng.choice([f"How many {measure} did {label} have", f"What were the {measure} for {label}"])
    word, pick = rng.choice([("most", max), ("fewest", min)])
    return [(lookup, str(value)), (f"Which {group} had the {word} {measure}", labels[values.index(pick(values))])]


def _bars(axes: Any, measure: str, rng: random.Random) -> tuple[str, Asked]:
    group = rng.choice(list(GROUPS))
    labels, values = rng.sample(GROUPS[group], 4), _values(rng, 4)
    axes.bar_label(rng.choice([axes.bar, axes.barh])(labels, values, color=rng.choice(COLOURS)), padding=2)
    axes.margins(0.12)
    return f"{measure} by {group}", _by_group(labels, values, group, measure, rng)


def _pie(axes: Any, measure: str, rng: random.Random) -> tuple[str, Asked]:
    group = rng.choice(list(GROUPS))
    labels, values = rng.sample(GROUPS[group], 4), _values(rng, 4)
    named = [f"{label} {value}" for label, value in zip(labels, values, strict=True)]
    axes.pie(values, labels=named, colors=rng.sample(COLOURS, 4))
    return f"{measure} split by {group}", _by_group(labels, values, group, measure, rng)


def _line(axes: Any, measure: str, rng: random.Random) -> tuple[str, Asked]:
    first, values = rng.randrange(2008, 2021), _values(rng, 5)
    years = [str(first + step) for step in range(5)]
    axes.plot(years, values, marker="o", color=rng.choice(COLOURS))
    axes.margins(0.15)
    for year, value in zip(years, values, strict=True):
        axes.annotate(str(value), (year, value), (0, 6), textcoords="offset points", ha="center")
    place = rng.randrange(5)
    return f"{measure} over time", [
        (f"How many {measure} were there in {years[place]}", str(values[place])),
        (f"In which year were {measure} highest", years[values.index(max(values))]),
    ]


def _flow(axes: Any, measure: str, rng: random.Random) -> tuple[str, Asked]:
    steps, box = rng.sample(STEPS, 4), {"boxstyle": "round,pad=0.7", "facecolor": rng.choice(COLOURS), "alpha": 0.4}
    axes.set(xlim=(-0.5, 3.5), ylim=(-1, 1))
    axes.axis("off")
    for place, step in enumerate(steps):
        axes.text(place, 0, step, ha="center", va="center", bbox=box)
        if place:
            axes.annotate("", (place - 0.36, 0), (place - 0.64, 0), arrowprops={"arrowstyle": "->"})
    place = rng.randrange(3)
    return f"how {measure} are handled", [
        (f"Which step follows {steps[place]} for {measure}", steps[place + 1]),
        (f"What is the first step in handling {measure}", steps[0]),
    ]


SHAPES: dict[str, Callable[[Any, str, random.Random], tuple[str, Asked]]] = {
    "bar chart": _bars,
    "pie chart": _pie,
    "line graph": _line,
    "flow diagram": _flow,
}


def _page(number: int, shape: str, measure: str, rng: random.Random) -> tuple[Figure, Asked, tuple[str, str]]:
    """A page with a paragraph and a captioned figure; the figure's questions, and one on the paragraph."""
    page, days = Figure((8.27, 11.69)), str(rng.randrange(3, 60))
    prose = (
        f"The office keeps a record of {measure} and checks it every {days} days. Entries that\n"
        "arrive late are added to the following period, so the totals can differ slightly\n"
        "from those that were first announced."
    )
    page.text(0.12, 0.9, prose, va="top", size=11, linespacing=1.4)
    axes = page.add_axes((0.18, 0.5, 0.66, 0.27))
    if rng.random() < AS_PIXELS:
        picture, buffer = Figure((5.5, 3.2), layout="constrained"), io.BytesIO()
        caption, asked = SHAPES[shape](picture.add_subplot(), measure, rng)
        picture.savefig(buffer, format="png", dpi=130)
        axes.imshow(imread(io.BytesIO(buffer.getvalue())), interpolation="none")
        axes.axis("off")
    else:
        caption, asked = SHAPES[shape](axes, measure, rng)
    page.text(0.18, 0.455, f"Figure {number}: {caption.capitalize()}.", size=10)
    asked = [(question + rng.choice(PLACES).format(shape=shape), answer) for question, answer in asked]
    return page, asked, (f"Every how many days is the record of {measure} checked", days)


def chart_cases(folder: Path, documents: int, rng: random.Random) -> list[Case]:
    folder.mkdir(exist_ok=True)
    cases = []
    for index in range(documents):
        path = folder / f"charts-{index + 1}.pdf"
        # Real text and no date, so that it can be parsed, and the same seed gives the same file.
        with rc_context({"pdf.fonttype": 42}), PdfPages(path, metadata={"CreationDate": None}) as pdf:
            for number, measure in enumerate(rng.sample(MEASURES, FIGURES_EACH), 1):
                page, asked, on_prose = _page(number, rng.choice(list(SHAPES)), measure, rng)
                pdf.savefig(page)
                where: dict[str, Any] = {"docs": (str(path),), "pages": (number,), "tags": ("model-labelled",)}
                cases += [Case(f"{question}?", answers=(answer,), kind="figure", **where) for question, answer in asked]
                if number == 1:
                    cases.append(Case(f"{on_prose[0]}?", answers=(on_prose[1],), kind="text", **where))
    return cases
