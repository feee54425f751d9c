"""Fetches model files, and says what is being fetched."""

import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tqdm.auto import tqdm

from rag.errors import ModelError

# Repositories hold the same weights in several formats; we take one.
_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors", "*_model.safetensors"]
_ESSENTIAL = ("config.json", "tokenizer_config.json")
_VOCABULARIES = [{"tokenizer.json"}, {"vocab.json", "merges.txt"}, {"vocab.txt"}, {"sentencepiece.bpe.model"}]
POOLING = "1_Pooling/config.json"  # without it, an embedder would silently be mean-pooled


class Activity(NamedTuple):
    text: str = ""
    done: float | None = None  # the share of a download


_activities: dict[str, Activity] = {}


def activity() -> Activity:
    """What is being downloaded or prepared just now, for a screen to show. Its text is empty when nothing is."""
    return next(iter(_activities.copy().values()), Activity())


@contextmanager
def announce(model: str, doing: str) -> Iterator[None]:
    _activities[model] = Activity(f"{doing} {Path(model).name}")
    if sys.stderr.isatty():
        tqdm.write(f"{_activities[model].text}…", file=sys.stderr)
    try:
        yield
    finally:
        _activities.pop(model, None)


def _is_whole(folder: Path, role: str) -> bool:
    """A large model comes in several files, and a download may have been cut short."""
    index = folder / "model.safetensors.index.json"
    parts = set(json.loads(index.read_text())["weight_map"].values()) if index.exists() else set()
    weights = [parts] if parts else [{"model.safetensors"}, {"open_clip_model.safetensors"}]
    needs = weights, _VOCABULARIES, [{*_ESSENTIAL, *[POOLING] * (role == "embedder")}]
    return all(any(all((folder / name).exists() for name in files) for files in choices) for choices in needs)


def fetch(model: str, role: str = "") -> Path:
    """The folder of a model given by hub id or by path. A cached model needs no network."""
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    class Progress(tqdm):  # type: ignore[type-arg]
        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if sys.stderr.isatty():  # a log has no use for a moving bar
                super().display(msg, pos)

        def update(self, n: Any = 1) -> Any:
            if self.unit == "B" and self.total:
                done = f"{self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB"
                _activities[model] = Activity(f"Downloading {Path(model).name}: {done}", self.n / self.total)
            return super().update(n)

    try:
        config = try_to_load_from_cache(model, "config.json")
        if isinstance(config, str) and _is_whole(Path(config).parent, role):
            return Path(config).parent
        with announce(model, "Downloading"):
            return Path(snapshot_download(model, allow_patterns=_FILES, tqdm_class=Progress))
    except Exception as error:  # the hub raises from three libraries, with no common base
        raise ModelError(
            f"The model {model} could not be downloaded ({type(error).__name__}). "
            "Check its name and the connection to huggingface.co."
        ) from error


def base_name(folder: Path) -> str | None:
    """The model that an adapter was trained on; None if the folder holds a whole model."""
    config = folder / "adapter_config.json"
    return str(json.loads(config.read_text())["base_model_name_or_path"]) if config.exists() else None


def base_of(folder: Path, role: str = "") -> Path | None:
    return fetch(name, role) if (name := base_name(folder)) else None


@cache
def _digest(adapter: Path, _changed: int) -> str:
    return hashlib.sha256(adapter.with_name("adapter_config.json").read_bytes() + adapter.read_bytes()).hexdigest()


def fingerprint(model: str, *variant: object) -> str:
    """A name for whatever was computed with this model. It changes when a local model's weights do."""
    if (adapter := Path(model, "adapter_model.safetensors")).exists():
        # By content, so that an adapter is the same one in another folder or on another machine.
        model = _digest(adapter, adapter.stat().st_mtime_ns)
    weights = sorted(Path(model).glob("*.safetensors")) if Path(model).is_dir() else []
    stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in weights]
    return hashlib.sha256(repr((model, stamps, variant)).encode()).hexdigest()[:16]
