"""What a run found, as JSON, Markdown and a plot."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
from matplotlib.figure import Figure

from rag.train.loop import Curve

Figures = dict[str, float]

PANELS_ACROSS = 3


@dataclass
class Findings:
    tables: dict[str, dict[str, Figures]] = field(default_factory=dict)  # test set -> model -> measure
    verdicts: list[str] = field(default_factory=list)
    headline: str = ""  # the measure that the verdicts go by

    def add(self, table: str, column: str, figures: Figures) -> None:
        rounded = {name: round(value, 3 if abs(value) < 1 else 2) for name, value in figures.items()}
        self.tables.setdefault(table, {}).setdefault(column, {}).update(rounded)

    def judged(self, measure: str, before: str = "before", after: str = "after") -> Findings:
        self.headline = measure
        for name, columns in self.tables.items():
            if measure in columns.get(before, {}) and measure in columns.get(after, {}):
                old, new = columns[before][measure], columns[after][measure]
                change = "rose" if new > old else "fell" if new < old else "stayed"
                self.verdicts.append(f"On {name}, “{measure}” {change}: {old:g} before, {new:g} after.")
        return self


@dataclass(frozen=True)
class Report:
    recipe: str
    findings: Findings
    parts: list[str]
    notes: list[str]
    options: dict[str, object]

    def to_markdown(self) -> str:
        lines = [f"# pagewitness train {self.recipe}", "", *(f"- {line}" for line in self.findings.verdicts)]
        for name, columns in self.findings.tables.items():
            lines += ["", f"| {name} | {' | '.join(columns)} |", "|---" * (len(columns) + 1) + "|"]
            for measure in dict.fromkeys(measure for figures in columns.values() for measure in figures):
                cells = (f"{figures[measure]:g}" if measure in figures else "" for figures in columns.values())
                lines.append(f"| {measure} | {' | '.join(cells)} |")
        return "\n".join([*lines, "", *self.notes, f"Parts: {', '.join(self.parts)}.", ""])

    def write(self, curves: dict[str, Curve], folder: Path) -> None:
        (folder / "report.json").write_bytes(msgspec.json.format(msgspec.json.encode(self)))
        (folder / "report.md").write_text(self.to_markdown() + "\n![Losses and results](plot.png)\n", "utf-8")
        _plot(self.findings, curves).savefig(folder / "plot.png", dpi=110)


def _plot(findings: Findings, curves: dict[str, Curve]) -> Figure:
    measure = findings.headline
    bars = {
        name: {column: figures[measure] for column, figures in columns.items() if measure in figures}
        for name, columns in findings.tables.items()
    }
    bars = {name: heights for name, heights in bars.items() if heights}
    rows = -(-(len(bars) + len(curves)) // PANELS_ACROSS) or 1
    figure = Figure((4.2 * PANELS_ACROSS, 2.8 * rows), layout="constrained")
    panels = (figure.add_subplot(rows, PANELS_ACROSS, place + 1) for place in range(rows * PANELS_ACROSS))
    for (name, heights), panel in zip(bars.items(), panels, strict=False):
        panel.bar_label(panel.barh(list(heights), list(heights.values()), color="teal"), padding=3)
        panel.set_title(name, parse_math=False)
        panel.set(xlabel=measure, xmargin=0.18, yinverted=True)
    for (stage, curve), panel in zip(curves.items(), panels, strict=False):
        for term in dict.fromkeys(term for step in curve for term in step):
            steps, values = zip(*((n, step[term]) for n, step in enumerate(curve, 1) if term in step), strict=True)
            window = max(1, len(values) // 10)
            panel.plot(steps[window - 1 :], np.convolve(values, np.ones(window) / window, "valid"), label=term)
        panel.set(title=stage, xlabel="step", ylabel="loss", ylim=(0, None))
        panel.legend(frameon=False)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure
