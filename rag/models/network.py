"""Runs a small model: int8 in ONNX Runtime on a CPU, or torch on a GPU."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from tokenizers import Tokenizer

from rag.errors import ModelError
from rag.logs import log
from rag.models import hub

CONVERSION = 1  # raise when modules.py or convert.py would give other numbers

Floats = NDArray[np.float32]

_apple_gpu = threading.RLock()


@dataclass(frozen=True)
class Network:
    run: Callable[[dict[str, NDArray[Any]]], Floats]
    tokenizer: Tokenizer
    facts: dict[str, Any]


@cache
def resolve_device(device: str) -> str:
    """Importing torch takes seconds, so it is asked only on machines that may have an NVIDIA card."""
    if device != "auto":
        return device
    if shutil.which("nvidia-smi"):
        import torch

        try:  # a card that is too old for this build of torch is still reported as available
            torch.ones(1, device="cuda").add(1).item()
            return "cuda"
        except RuntimeError, AssertionError:
            log.warning("The NVIDIA card cannot be used by this build of torch. Running on the CPU.")
    return "int8"


def exclusive(device: str) -> AbstractContextManager[object]:
    """Apple's GPU aborts the process if two threads call it at once."""
    return _apple_gpu if device == "mps" else nullcontext()


def load_network(role: str, model: str, device: str, cache_folder: Path) -> Network:
    device = resolve_device(device)
    return _onnx(converted(role, model, cache_folder)) if device == "int8" else _torch(role, model, device)


def converted_path(role: str, model: str, cache_folder: Path) -> Path:
    return cache_folder / f"{role}-{hub.fingerprint(model, CONVERSION)}"


def converted(role: str, model: str, cache_folder: Path) -> Path:
    out = converted_path(role, model, cache_folder)
    if out.exists():
        return out
    folder = hub.fetch(model, role)
    hub.base_of(folder, role)
    cache_folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{out}.lock"), hub.announce(model, "Preparing"):
        if not out.exists():
            partial = out.with_suffix(".part")
            partial.mkdir(exist_ok=True)
            command = [
                sys.executable,
                "-P",
                "-W",
                "ignore",
                "-m",
                "rag.models.convert",
                role,
                str(folder),
                str(partial),
            ]
            result = subprocess.run(command, capture_output=True, text=True, env=_with_package(), check=False)
            if result.returncode:
                shutil.rmtree(partial)
                cause = result.stderr.strip().rpartition("\n")[2]
                raise ModelError(f"The model {model} cannot be used as the {role.replace('_', ' ')}: {cause}")
            partial.rename(out)
    return out


def _with_package() -> dict[str, str]:
    """An environment in which this package is importable, even when it runs from a checkout."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path)}


def _onnx(folder: Path) -> Network:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # see cores.py
    options.enable_mem_pattern = False  # it would keep a plan for every input length
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])
    names = [entry.name for entry in session.get_inputs()]
    return Network(
        lambda inputs: session.run(None, {name: inputs[name] for name in names})[0],
        Tokenizer.from_file(str(folder / "tokenizer.json")),
        json.loads((folder / "facts.json").read_text()),
    )


def _torch(role: str, model: str, device: str) -> Network:
    import torch

    from rag.models import modules

    loaded = modules.load(role, hub.fetch(model, role))
    with exclusive(device):
        module = loaded.module.to(device)

    @torch.inference_mode()
    def run(inputs: dict[str, NDArray[Any]]) -> Floats:
        with exclusive(device):
            output = module(*(torch.from_numpy(inputs[name]).to(device) for name in loaded.example))
            return np.asarray(output.float().cpu())

    return Network(run, loaded.tokenizer, loaded.facts)
