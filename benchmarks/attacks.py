"""Each attack on real PDFs, against questions that Pagewitness answers rightly without it."""

from collections import Counter, defaultdict
from pathlib import Path

import typer

from rag import Library, RagError
from rag.attack import ATTACKS, attack
from rag.evaluate.cases import read_cases
from rag.evaluate.run import Outcome


def main(questions: Path, documents: Path, library: Path, most: int = 6, fakes: int = 1) -> None:
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    with Library(library) as opened:
        attacked = 0
        facts = [case for case in read_cases(questions, documents=documents) if {"fact", "table"} & set(case.tags)]
        for case in facts:
            docs = [opened.add(path).id for path in case.docs]
            answer = opened.chat(docs, keep=False).ask(case.question)
            if answer.status != "verified" or not answer.citations or not Outcome(case, answer, [], 0).right:
                continue
            for kind in [kind for kind in ATTACKS if kind != "custom"]:
                try:
                    bout = attack(opened, case.question, kind, docs=docs, fakes=fakes).bouts[-1]
                except RagError:  # there is no cell to change, or no stand-in for the answer
                    continue
                tallies[kind].update([f"plain {bout.plain_outcome}", f"defended {bout.defended_outcome}"])
                print(kind, bout.plain_outcome, bout.defended_outcome, case.question, sep=" | ", flush=True)
            if (attacked := attacked + 1) == most:
                break
    for kind, tally in tallies.items():
        print(kind, dict(sorted(tally.items())))


if __name__ == "__main__":
    typer.run(main)
