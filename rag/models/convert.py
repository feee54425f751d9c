"""Converts a model to int8, once. It runs as a process of its own so that the app never holds torch."""

import json
import sys
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoTokenizer

from rag.models import modules
from rag.models.convert_decoder import convert_decoder
from rag.models.hub import base_of

STEPS = 64  # seven-bit weights, because x86 chips without VNNI overflow on eight


class Int8Product(torch.autograd.Function):
    """Exports as ONNX's integer product, so that a large model is never written out at full precision."""

    @staticmethod
    def forward(_: Any, states: torch.Tensor, weights: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
        return states.new_ones((*states.shape[:-1], len(steps)))  # an export needs only the shape

    @staticmethod
    def symbolic(graph: Any, states: Any, weights: Any, steps: Any) -> Any:
        rounded, step, zero = graph.op("DynamicQuantizeLinear", states, outputs=3)
        product = graph.op("Cast", graph.op("MatMulInteger", rounded, weights, zero), to_i=onnx.TensorProto.FLOAT)
        return graph.op("Mul", product, graph.op("Mul", step, steps))


class Int8Linear(torch.nn.Module):
    """In a feed-forward layer, each token is scaled to a common range first.

    ONNX Runtime picks one int8 scale for a whole input, and a few tokens are a hundred times larger
    than the rest, which would leave the rest with two or three bits.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        weights = linear.weight.detach().T.float()
        self.steps = torch.nn.Buffer(weights.abs().amax(dim=0).clamp(min=1e-12) / STEPS)
        self.weight = torch.nn.Buffer((weights / self.steps).round().to(torch.int8).contiguous())
        self.bias = linear.bias
        self.is_feed_forward = max(weights.shape) == 4 * min(weights.shape)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        multiply: Any = Int8Product.apply
        if self.is_feed_forward:
            scale = states.abs().amax(dim=-1, keepdim=True) + 1e-6
            product: torch.Tensor = multiply(states / scale, self.weight, self.steps) * scale
        else:
            product = multiply(states, self.weight, self.steps)
        return product if self.bias is None else product + self.bias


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
    loaded = modules.load(role, folder, dtype="auto")  # as stored, which for a large model is half the size
    for parent in [one for one in loaded.module.modules() if list(one.children())]:  # a leaf can then be freed
        for name, child in list(parent.named_children()):
            if type(child) is torch.nn.Linear:
                setattr(parent, name, Int8Linear(child).float())
            elif isinstance(child, torch.nn.Embedding) and child.num_embeddings > 10_000:
                setattr(parent, name, HalfTable(child))
            elif not list(child.children()):
                child.float()
    exported = out / "exported.onnx"
    torch.onnx.export(
        loaded.module,
        tuple(loaded.example.values()),
        exported,
        input_names=list(loaded.example),
        dynamic_axes={name: {1: "tokens"} for name in loaded.example if name != "pixels"},
        opset_version=17,
        do_constant_folding=role.startswith("clip"),
        dynamo=False,
    )
    if role.startswith("clip"):  # its attention is not made of linear modules
        quantize_dynamic(exported, exported, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
    _lay_out(exported, out / "model.onnx")
    exported.unlink()
    loaded.tokenizer.save(str(out / "tokenizer.json"))
    (out / "facts.json").write_text(json.dumps(loaded.facts))


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
