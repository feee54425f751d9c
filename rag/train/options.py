"""What can be chosen about a training run. It imports nothing heavy, so that the command's help is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rag.errors import BadRequest

Recipe = Literal["sampler", "reader", "verifier", "adversarial"]

READER_PARTS = ("embedder", "reranker", "reader", "modality", "tables", "rewriter")


@dataclass(frozen=True)
class Options:
    recipe: Recipe
    data: tuple[Path, ...]  # question files, PDFs, or folders of PDFs
    out: Path
    tests: tuple[Path, ...] = ()  # without any, a quarter of the documents is held out
    library: Path | None = None
    scale: float = 1.0  # multiplies the preset's steps and examples
    most: int | None = None  # questions from each test set; None is the preset's number
    seed: int = 0
    only: tuple[str, ...] = ()  # the parts of the reader to train
    charts: int = 12  # PDFs of generated figures
    base: str = "google/flan-t5-small"  # of the rewriter, the verifier and the generator
    attacker: str = "HuggingFaceTB/SmolLM2-135M-Instruct"

    def __post_init__(self) -> None:
        if self.only and (self.recipe != "reader" or not set(self.only) <= set(READER_PARTS)):
            raise BadRequest(f"--only is for the reader, whose parts are: {', '.join(READER_PARTS)}.")
