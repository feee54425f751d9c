"""Forms: each filled field with its own label, and each group of tick boxes as the choice that was made."""

from collections.abc import Sequence
from dataclasses import replace

import pymupdf

from rag.pdf.geometry import Run, fuse, rows_of, share_inside, x_overlap, y_overlap
from rag.pdf.glyphs import EMPTY_BOX, TICKED_BOX, Word
from rag.records import Box, Element, Line, enclose

BOXES = (TICKED_BOX, EMPTY_BOX)
LABEL_REACH = 3.0  # from a tick box, in the type's size
_BUTTONS = (pymupdf.PDF_WIDGET_TYPE_CHECKBOX, pymupdf.PDF_WIDGET_TYPE_RADIOBUTTON)
_FIELDS = (pymupdf.PDF_WIDGET_TYPE_TEXT, pymupdf.PDF_WIDGET_TYPE_COMBOBOX, pymupdf.PDF_WIDGET_TYPE_LISTBOX)


def read_widgets(page: pymupdf.Page, words: Sequence[Word]) -> tuple[list[Word], list[Box]]:
    """The words, with a box sign in place of whatever each button is drawn as; and where the fields are."""
    kept, fields = list(words), []
    for widget in page.widgets():
        box = tuple(widget.rect)
        if widget.field_type in _FIELDS:
            fields.append(box)
        elif widget.field_type in _BUTTONS and page.parent.xref_get_key(widget.xref, "F")[1] not in ("2", "6"):
            state = page.parent.xref_get_key(widget.xref, "AS")[1]  # as shown; the value is the whole group's
            sign, size = EMPTY_BOX if state in ("/Off", "null") else TICKED_BOX, min(box[3] - box[1], 11)
            kept = [word for word in kept if len(word.text) > 1 or share_inside(word.box, box) < 0.3]
            origin = box[0], (box[1] + box[3]) / 2 + 0.3 * size
            kept.append(Word(sign, box, origin, size, False, 0, 255, "", 0, -1, True))
    return kept, fields


def _is_level(one: Box, other: Box) -> bool:
    return y_overlap(one, other) > 0.3 * min(one[3] - one[1], other[3] - other[1])


def _left_of(box: Box, runs: Sequence[Run]) -> Run | None:
    left = (run for run in runs if run.middle < box[0] and _is_level(run.box, box))
    return max(left, key=lambda run: run.x1, default=None)


def _right_of(box: Box, runs: Sequence[Run]) -> Run | None:
    right = (run for run in runs if run.middle > box[2] and _is_level(run.box, box))
    return min(right, key=lambda run: run.x0, default=None)


def _above(box: Box, runs: Sequence[Run]) -> Run | None:
    over = (run for run in runs if -0.5 < (box[1] - run.y1) / run.size < 2 and x_overlap(run.box, box) > 0)
    return max(over, key=lambda run: run.y1, default=None)


def _element(parts: Sequence[tuple[str, Run]], page: int) -> Element:
    """Each part is what to say of a run."""
    text, lines = "", []
    for said, run in parts:
        lines.append(Line(len(text), len(text) + len(said.rstrip()), run.box))
        text += said
    return Element("text", page, enclose(line.bbox for line in lines), text, tuple(lines), font_size=parts[0][1].size)


def _asking(label: Run) -> tuple[str, Run]:
    return f"{label.text} " if label.text.endswith("?") else f"{label.text.rstrip(' :_.')}: ", label


def read_form(runs: list[Run], fields: Sequence[Box], page: int) -> tuple[list[Run], list[Element]]:
    """The runs that are left, and a sentence for each field and each choice."""
    elements, used = [], set[Run]()
    values = [[run for run in runs if share_inside(run.box, field) > 0.4] for field in fields]
    filled = {run for value in values for run in value}
    printed = [run for run in runs if run not in filled and run.text not in BOXES]
    for field, value in zip(fields, values, strict=True):
        # Fields side by side with one label are a table's row.
        in_row = any(_is_level(field, other) and _left_of(other, printed) is _left_of(field, printed) is not None
                     for other in fields if other is not field)  # fmt: skip
        label = _left_of(field, printed) or _above(field, printed)
        if value and label and not in_row and label not in used:
            said = [(f"{line.text} ", line) for line in map(fuse, rows_of(value))]
            said[-1] = said[-1][0].rstrip(". ") + ".", said[-1][1]
            elements.append(_element([_asking(label), *said], page))
            used.update([label, *value])
    runs = [run for run in runs if run not in used]
    if not any(run.text == TICKED_BOX for run in runs) and not fields:  # empty squares alone are a list's bullets
        return [replace(run, text="□") if run.text == EMPTY_BOX else run for run in runs], elements
    runs, choices = _read_choices(runs, page)
    return runs, elements + choices


def _read_choices(runs: list[Run], page: int) -> tuple[list[Run], list[Element]]:
    groups: list[list[tuple[Run, Run]]] = []
    for sign, label in _options(runs):
        last = groups[-1] if groups else []
        in_line = bool(last) and _is_level(sign.box, last[-1][0].box)
        under = any(abs(one.x0 - sign.x0) < sign.size and 0 < sign.y1 - one.y1 < 2.8 * sign.size for one, _ in last)
        has_own_prompt = _prompt_beside(sign, label, runs) is not None
        if last and (in_line or under) and not has_own_prompt:
            last.append((sign, label))
        else:
            groups.append([(sign, label)])
    used = {run for group in groups for option in group for run in option}
    elements = []
    for group in groups:
        free = [run for run in runs if run not in used and run.text not in BOXES]
        prompt = _prompt_beside(*group[0], runs)
        above = _above(enclose(run.box for run in group[0]), free)
        is_asked = above and (above.text[-1] in ":?" or (len(group) > 1 and above.text[-1] not in ".。"))
        prompt = prompt or (above if is_asked else None)
        used.update(filter(None, [prompt]))
        elements.append(_element(_choice(prompt, group), page))
    words = {TICKED_BOX: "ticked", EMPTY_BOX: "not ticked"}  # these stand in a table's cells
    return [replace(run, text=words.get(run.text, run.text)) for run in runs if run not in used], elements


def _prompt_beside(sign: Run, label: Run, runs: Sequence[Run]) -> Run | None:
    """What asks the question on the option's own line, unless that is the option before."""
    box = enclose([sign.box, label.box])
    left = _left_of(box, runs)
    if left is None or left.text in BOXES:
        return None
    further = _left_of(left.box, runs)
    return None if further and further.text in BOXES and left.text[-1] not in ":?" else left


def _options(runs: Sequence[Run]) -> list[tuple[Run, Run]]:
    """Each box with its label. In a line that ends with a box, labels stand before their boxes."""
    options = []
    signs = [run for row in rows_of(run for run in runs if run.text in BOXES) for run in row]
    for sign in signs:
        row = [other for other in signs if _is_level(other.box, sign.box)]
        label = (_right_of if _right_of(row[-1].box, runs) else _left_of)(sign.box, runs)
        is_near = label and (-x_overlap(label.box, sign.box) < LABEL_REACH * sign.size or len(row) == 1)
        if label and is_near and label.text not in BOXES:
            options.append((sign, label))
    return options


def _choice(prompt: Run | None, group: Sequence[tuple[Run, Run]]) -> list[tuple[str, Run]]:
    if len(group) == 1 or all(label.text[-1] in ":?" for _, label in group):
        answers = {TICKED_BOX: "yes, ticked. ", EMPTY_BOX: "no, not ticked. "}
        parts = [_asking(prompt)] if prompt else []
        parts += [part for sign, label in group for part in (_asking(label), (answers[sign.text], sign))]
    else:
        parts = [_asking(prompt)] if prompt else []
        for wanted, remark in ((TICKED_BOX, " (ticked). "), (EMPTY_BOX, " (not ticked). ")):
            labels = [label for sign, label in group if sign.text == wanted]
            parts += [(label.text.rstrip(".") + (remark if label is labels[-1] else ", "), label) for label in labels]
    return [*parts[:-1], (parts[-1][0].rstrip(), parts[-1][1])]
