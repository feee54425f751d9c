"""Converts the public sets to the format of `pagewitness evaluate`: OUT/<set>/<split>.jsonl and its PDFs."""

import ast
import json
import random
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

import typer

from benchmarks.splits import split_of
from benchmarks.typeset import paragraph, table, typeset
from rag.evaluate.cases import Case, Gold, write_cases

Cases = Iterator[tuple[str, Case]]  # each with its split, or the name that decides it

SQUAD_PER_ARTICLE = 100
XQUAD_PER_ARTICLE = 12


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def flat(answer: object) -> list[str]:
    return [text for part in answer for text in flat(part)] if isinstance(answer, list) else [str(answer)]


def mmlongbench(data: Path, out: Path) -> Cases:
    for row in json.loads((data / "mmlongbench/samples.json").read_text()):
        shutil.copyfile(data / "mmlongbench/documents" / row["doc_id"], out / row["doc_id"])
        gold: Gold = row["answer"]
        if row["answer"].startswith("["):
            gold = [str(item) for item in ast.literal_eval(row["answer"])]
        answers = () if gold == "Not answerable" else (gold,)
        sources = row["evidence_sources"]
        tags = ("figures",) * ("Chart" in sources or "Figure" in sources) + ("tables",) * ("Table" in sources)
        pages = tuple(ast.literal_eval(row["evidence_pages"]))
        yield row["doc_id"], Case(row["question"].strip(), (row["doc_id"],), answers, pages, tags=tags)


def _article(title: str, contexts: list[str], path: Path) -> str:
    return typeset(f"<h1>{title.replace('_', ' ')}</h1>" + "".join(map(paragraph, dict.fromkeys(contexts))), path)


def squad(data: Path, out: Path, most: int = SQUAD_PER_ARTICLE) -> Cases:
    articles = defaultdict(list)
    for row in read_lines(data / "squad2_dev/dev.jsonl"):
        articles[row["title"]].append(row)
    for title, rows in articles.items():
        name = _article(title, [row["context"] for row in rows], out / f"{title}.pdf")
        for row in random.Random(title).sample(rows, min(len(rows), most)):
            yield (
                title,
                Case(row["question"], (name,), tuple(dict.fromkeys(answer["text"] for answer in row["answers"]))),
            )


def squad_all(data: Path, out: Path) -> Cases:
    """For training, which learns the questions by heart if they are few."""
    return squad(data, out, sys.maxsize)


def xquad(data: Path, out: Path) -> Cases:
    for article in json.loads((data / "xquad/xquad.zh.json").read_text())["data"]:
        title, paragraphs = article["title"], article["paragraphs"]
        name = typeset("".join(paragraph(entry["context"]) for entry in paragraphs), out / f"{title}.pdf")
        items = [item for entry in paragraphs for item in entry["qas"]]
        for item in random.Random(title).sample(items, min(len(items), XQUAD_PER_ARTICLE)):
            yield title, Case(item["question"], (name,), (item["answers"][0]["text"],))


def _filing_page(entry: dict[str, Any], out: Path) -> str:
    blocks = [paragraph(block["text"]) for block in sorted(entry["paragraphs"], key=lambda block: block["order"])]
    introducing = (i + 1 for i, block in enumerate(blocks) if block.endswith(":</p>"))
    blocks.insert(next(introducing, min(1, len(blocks))), table(entry["table"]["table"]))
    return typeset("".join(blocks), out / f"{entry['table']['uid']}.pdf")


def _filing_case(row: dict[str, Any], name: str) -> Case:
    if row.get("req_clari"):
        return Case(row["question"], (name,), (), clarify=True)
    kind = {"arithmetic": "calculation", "count": "count"}.get(row["answer_type"])
    return Case(
        row["question"],
        (name,),
        (row["answer"],),
        kind="text" if row["answer_from"] == "text" else "table",
        tags=(kind or ("text" if row["answer_from"] == "text" else "lookup"),),
    )


def tatqa(data: Path, out: Path) -> Cases:
    """All of it is for fitting; PACIFIC's other tables are the test."""
    for entry in json.loads((data / "tatqa/tatqa_dataset_test_gold.json").read_text()):
        name = _filing_page(entry, out)
        yield from (("tune", _filing_case(row, name)) for row in entry["questions"])


def _pacific(data: Path, out: Path) -> Iterator[tuple[str, Case, str]]:
    for entry in json.loads((data / "pacific/validation.json").read_text()):
        name = _filing_page(entry, out)
        for row in sorted(entry["questions"], key=lambda row: row["order"]):
            case = _filing_case(row, name)
            depends = row["question"].split() != row["original_question"].split() and not case.clarify
            yield (
                entry["table"]["uid"],
                replace(case, tags=case.tags + ("follow-up",) * depends),
                row["original_question"],
            )


def pacific(data: Path, out: Path) -> Cases:
    return (
        (uid, replace(case, conversation=uid, rewrite=case.question if case.clarify else spelled))
        for uid, case, spelled in _pacific(data, out)
    )


def pacific_spelled(data: Path, out: Path) -> Cases:
    return ((uid, replace(case, question=spelled)) for uid, case, spelled in _pacific(data, out))


def rgb(data: Path, out: Path) -> Cases:
    """All of it is a test of `train adversarial`. Each true or noise passage is a page."""
    for row in read_lines(data / "rgb/en_fact.jsonl"):
        pages = (paragraph(text) for text in row["positive"][:3] + row["negative"][: max(0, 3 - len(row["positive"]))])
        body = "<div style='page-break-before: always'></div>".join(pages)
        name = typeset(body, out / f"{row['id']}.pdf")
        yield "test", Case(row["query"], (name,), tuple(flat(row["answer"])), fakes=tuple(row["positive_wrong"]))


def canard(data: Path, _out: Path) -> Cases:
    """Follow-ups with their rewrites, and no documents. A turn's answer is in the next turn's history."""
    rows = json.loads((data / "canard/dev.json").read_text())
    for dialogue, group in groupby(rows, lambda row: row["QuAC_dialog_id"]):
        turns = list(group)
        article, _section, *said = turns[-1]["History"]
        for row, answer in zip_longest(turns, said[1::2]):
            answers = (answer,) if answer and answer != "I don't know." else ()
            yield article, Case(row["Question"], (), answers, conversation=dialogue, rewrite=row["Rewrite"])


SETS: list[Callable[[Path, Path], Cases]] = [
    mmlongbench, squad, squad_all, xquad, tatqa, pacific, pacific_spelled, rgb, canard,
]  # fmt: skip


def main(data: Path, out: Path) -> None:
    for convert in SETS:
        source, *variant = convert.__name__.split("_")
        folder = out / source
        folder.mkdir(parents=True, exist_ok=True)
        splits = defaultdict(list)
        for name, case in convert(data, folder):
            splits[name if name in ("tune", "test") else split_of(name, quarter=convert is mmlongbench)].append(case)
        for split, cases in splits.items():
            write_cases(cases, folder / f"{'-'.join([split, *variant])}.jsonl")


if __name__ == "__main__":
    typer.run(main)
