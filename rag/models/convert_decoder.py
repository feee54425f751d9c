"""Converts a Llama-like chat model to an int8 ONNX graph, one matrix at a time, so that little memory is needed.

Both weights and activations are 8-bit, which is what makes a prompt quick to read. Activations have a few channels
far larger than the rest, so they are rotated by a Hadamard matrix that spreads those out (QuaRot, arXiv 2404.00456).
"""

import json
import math
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
import torch
import transformers
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from rag.models.decoder import MOST_TOKENS

STREAM_BLOCK = 256  # the residual stream's rotation is folded into the weights, so it is free
INNER_BLOCK = 32  # the feed-forward's is applied as the model runs, so it is small
WEIGHT_LEVELS = 63  # seven bits, because x86 chips without VNNI overflow on eight
PAGE = 65536  # weights that start on a page can be mapped from their file


def hadamard(size: int) -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    signs = torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return signs * matrix / math.sqrt(size)


def rotated(rows: torch.Tensor, block: int) -> torch.Tensor:
    size = math.gcd(rows.shape[1], block)
    return (rows.reshape(-1, size) @ hadamard(size)).reshape(rows.shape)


class Graph:
    def __init__(self, weights: BinaryIO) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._weights = weights

    def constant(self, value: Any) -> str:
        array, name = np.ascontiguousarray(value).reshape(np.shape(value)), f"c{len(self.constants)}"
        if array.nbytes < PAGE:
            self.constants.append(numpy_helper.from_array(array, name))
            return name
        offset = self._weights.seek(-(-self._weights.tell() // PAGE) * PAGE)
        self._weights.write(array.data)
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        for key, entry in {"location": "weights.bin", "offset": offset, "length": array.nbytes}.items():
            tensor.external_data.add(key=key, value=str(entry))
        self.constants.append(tensor)
        return name

    def add(self, operator: str, *inputs: str, also: tuple[str, ...] = (), **attributes: Any) -> str:
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output, *also], **attributes))
        return output

    def quantised(self, states: str) -> tuple[str, str]:
        """Each token gets its own scale, so that its result does not depend on the tokens beside it."""
        peak = self.add("ReduceMax", self.add("Abs", states), axes=[-1])
        scale = self.add("Max", self.add("Div", peak, self.constant(np.float32(127))), self.constant(np.float32(1e-12)))
        unit = self.add("Div", states, scale)
        return self.add("QuantizeLinear", unit, self.constant(np.float32(1)), self.constant(np.uint8(128))), scale

    def product(self, levels: str, weight: torch.Tensor) -> str:
        """Without the tokens' scale."""
        step = weight.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / WEIGHT_LEVELS
        rounded = (weight / step).round_().to(torch.int8).T.contiguous()
        constants = rounded.numpy(), np.float32(1), step[:, 0].numpy(), np.uint8(128)
        return self.add("MatMulIntegerToFloat", levels, *map(self.constant, constants), domain="com.microsoft")

    def linear(self, states: tuple[str, str], weight: torch.Tensor) -> str:
        return self.add("Mul", self.product(states[0], weight), states[1])


class Converter:
    def __init__(self, folder: Path, graph: Graph) -> None:
        self.graph, self.config = graph, transformers.AutoConfig.from_pretrained(folder)
        self._files: dict[str, Path] = {}
        for file in folder.glob("model*.safetensors"):
            with safe_open(file, "pt") as opened:
                self._files |= dict.fromkeys(opened.keys(), file)
        config = self.config
        self.head_size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        speeds = config.rope_parameters["rope_theta"] ** -(torch.arange(0, self.head_size, 2) / self.head_size)
        angles = torch.arange(MOST_TOKENS)[:, None] * speeds
        self._turns = graph.constant(angles.cos().numpy()), graph.constant(angles.sin().numpy())
        self._ones = graph.constant(np.ones(config.hidden_size, np.float32))

    def weight(self, name: str) -> torch.Tensor:
        with safe_open(self._files[f"{name}.weight"], "pt") as opened:
            return opened.get_tensor(f"{name}.weight").to(torch.float32, copy=True)  # type: ignore[no-any-return]

    def reading(self, name: str, norm: str) -> torch.Tensor:
        """A matrix that reads the rotated stream, with its norm's gains folded in."""
        return rotated(self.weight(name).mul_(self.weight(norm)), STREAM_BLOCK)

    def writing(self, weight: torch.Tensor) -> torch.Tensor:
        return rotated(weight.T * getattr(self.config, "residual_multiplier", 1.0), STREAM_BLOCK).T

    def normalised(self, stream: str) -> tuple[str, str]:
        normal = self.graph.add("SimplifiedLayerNormalization", stream, self._ones, epsilon=self.config.rms_norm_eps)
        return self.graph.quantised(normal)

    def attention(self, stream: str, layer: int) -> str:
        graph, config, prefix = self.graph, self.config, f"model.layers.{layer}"
        parts = [self.reading(f"{prefix}.self_attn.{part}_proj", f"{prefix}.input_layernorm") for part in "qkv"]
        packed = graph.linear(self.normalised(stream), torch.cat(parts))
        attended = graph.add(
            "GroupQueryAttention",
            *(packed, "", "", f"keys{layer}", f"values{layer}", "last", "total", *self._turns),
            also=(f"new_keys{layer}", f"new_values{layer}"),
            domain="com.microsoft",
            num_heads=config.num_attention_heads,
            kv_num_heads=config.num_key_value_heads,
            scale=getattr(config, "attention_multiplier", self.head_size**-0.5),
            do_rotary=config.no_rope_layers[layer] if hasattr(config, "no_rope_layers") else 1,
        )
        return graph.linear(graph.quantised(attended), self.writing(self.weight(f"{prefix}.self_attn.o_proj")))

    def feed_forward(self, stream: str, layer: int) -> str:
        graph, prefix, states = self.graph, f"model.layers.{layer}", self.normalised(stream)
        norm = f"{prefix}.post_attention_layernorm"
        gate = graph.linear(states, self.reading(f"{prefix}.mlp.gate_proj", norm))
        up = graph.product(states[0], self.reading(f"{prefix}.mlp.up_proj", norm))
        inner = graph.add("Mul", graph.add("QuickGelu", gate, alpha=1.0, domain="com.microsoft"), up)
        size = math.gcd(self.config.intermediate_size, INNER_BLOCK)
        blocks = graph.add("Reshape", inner, graph.constant(np.array([-1, size])))
        blocks = graph.add("MatMul", blocks, graph.constant(hadamard(size).numpy()))
        inner = graph.add("Reshape", blocks, graph.constant(np.array([1, -1, self.config.intermediate_size])))
        down = self.writing(rotated(self.weight(f"{prefix}.mlp.down_proj"), INNER_BLOCK))
        return graph.add("Mul", graph.linear(graph.quantised(inner), down), states[1])  # the scale that `up` left out

    def logits(self) -> str:
        graph, stream = self.graph, "embedded"
        for layer in range(self.config.num_hidden_layers):
            stream = graph.add("Add", stream, self.attention(stream, layer))
            stream = graph.add("Add", stream, self.feed_forward(stream, layer))
        head = "lm_head" if "lm_head.weight" in self._files else "model.embed_tokens"
        weight = self.reading(head, "model.norm").div_(getattr(self.config, "logits_scaling", 1.0))
        return graph.linear(self.normalised(graph.add("Gather", stream, "wanted", axis=1)), weight)

    def embeddings(self) -> torch.Tensor:
        table = self.weight("model.embed_tokens").mul_(getattr(self.config, "embedding_multiplier", 1.0))
        return rotated(table, STREAM_BLOCK).half()


def convert_decoder(folder: Path, out: Path) -> None:
    with (out / "weights.bin").open("wb") as weights:
        converter = Converter(folder, graph := Graph(weights))
        graph.nodes.append(helper.make_node("Identity", [converter.logits()], ["logits"]))
    np.save(out / "embeddings.npy", converter.embeddings().numpy())

    config, declare = converter.config, helper.make_tensor_value_info
    shape = [1, config.num_key_value_heads, MOST_TOKENS, converter.head_size]
    caches = [f"{part}{layer}" for layer in range(config.num_hidden_layers) for part in ("keys", "values")]
    inputs = [
        declare("embedded", TensorProto.FLOAT, [1, "tokens", config.hidden_size]),
        declare("last", TensorProto.INT32, [1]),
        declare("total", TensorProto.INT32, []),
        declare("wanted", TensorProto.INT64, ["wanted"]),
        *(declare(name, TensorProto.FLOAT, [*shape[:2], "room", shape[3]]) for name in caches),
    ]
    outputs = [declare(name, TensorProto.FLOAT, None) for name in ("logits", *(f"new_{name}" for name in caches))]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "decoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )
    (out / "model.onnx").write_bytes(model.SerializeToString())

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.backend_tokenizer.save(str(out / "tokenizer.json"))
    facts = {"caches": caches, "shape": shape, "end": tokenizer.eos_token_id, "turns": _turns(tokenizer)}
    (out / "facts.json").write_text(json.dumps(facts))


def _turns(tokenizer: Any) -> list[str]:
    """What the chat template puts before the rules, the first question, a reply, a later one, and the next reply."""
    chat = [{"role": role, "content": "\ue000"} for role in ("system", "user", "assistant", "user")]
    text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False, enable_thinking=False)
    return list(text.split("\ue000"))
