"""Converts a model to int8, once. It runs as a process of its own so that the app never holds torch."""

import json
import sys
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoTokenizer

from rag.models import modules
from rag.models.convert_decoder import convert_decoder
from rag.models.hub import base_of


class RowScaled(torch.nn.Module):
    """The same linear map, with each token scaled to a common range first.

    ONNX Runtime picks one int8 scale for a whole input, and a few tokens are a hundred times larger
    than the rest, which would leave the rest with two or three bits.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.linear = linear

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        scale = states.abs().amax(dim=-1, keepdim=True) + 1e-6
        return (states / scale) @ self.linear.weight.T * scale + self.linear.bias


class HalfTable(torch.nn.Module):
    """A vocabulary stored at half the size; it is most of a small model's memory."""

    def __init__(self, table: torch.nn.Embedding) -> None:
        super().__init__()
        self.table = table.half()

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.table(ids).float()  # type: ignore[no-any-return]


def convert_seq2seq(folder: Path, out: Path) -> None:
    """For CTranslate2, which has the decoding loop and cache that ONNX Runtime lacks."""
    from ctranslate2.converters import TransformersConverter

    class Merging(TransformersConverter):  # type: ignore[misc]
        def load_model(self, model_class: Any, *_: Any, **__: Any) -> Any:
            return modules.load_pretrained(model_class, folder)

    base = base_of(folder) or folder
    Merging(str(base)).convert(str(out), quantization="int8", force=True)
    AutoTokenizer.from_pretrained(base).backend_tokenizer.save(str(out / "tokenizer.json"))


def _lay_out(source: Path, out: Path) -> None:
    """With the graph fused and the weights in a file that can be mapped, a model loads several times faster."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED  # any CPU can run it
    options.optimized_model_filepath = str(out)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights.bin")
    options.add_session_config_entry("session.optimized_model_external_initializers_min_size_in_bytes", "4096")
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def convert(role: str, folder: Path, out: Path) -> None:
    if role == "seq2seq":
        return convert_seq2seq(folder, out)
    if role == "writer":
        return convert_decoder(folder, out)
    loaded = modules.load(role, folder)
    for parent in list(loaded.module.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, torch.nn.Linear) and child.bias is not None:
                if max(child.weight.shape) == 4 * min(child.weight.shape):  # the feed-forward layers
                    setattr(parent, name, RowScaled(child))
            elif isinstance(child, torch.nn.Embedding) and child.num_embeddings > 10_000:
                setattr(parent, name, HalfTable(child))
    full, quantised = out / "full.onnx", out / "int8.onnx"
    torch.onnx.export(
        loaded.module,
        tuple(loaded.example.values()),
        full,
        input_names=list(loaded.example),
        dynamic_axes={name: {1: "tokens"} for name in loaded.example if name != "pixels"},
        opset_version=17,
        dynamo=False,
    )
    # Seven-bit weights, because x86 chips without VNNI overflow on eight.
    quantize_dynamic(
        full,
        quantised,
        op_types_to_quantize=["MatMul"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        reduce_range=True,
    )
    _lay_out(quantised, out / "model.onnx")
    full.unlink()
    quantised.unlink()
    loaded.tokenizer.save(str(out / "tokenizer.json"))
    (out / "facts.json").write_text(json.dumps(loaded.facts))


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
