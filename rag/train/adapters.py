"""A pretrained model with a LoRA adapter, which is all that learns and all that is saved."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate import PartialState
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save

from rag.errors import ModelError
from rag.models import hub, modules

RANK = 8
HEADS = ["qa_outputs", "classifier"]  # these are small, and learn whole

_ROLES: dict[str, tuple[Any, str | None]] = {
    "embedder": (transformers.AutoModel, None),
    "reranker": (transformers.AutoModelForSequenceClassification, "SEQ_CLS"),
    "reader": (transformers.AutoModelForQuestionAnswering, "QUESTION_ANS"),
    "seq2seq": (transformers.AutoModelForSeq2SeqLM, "SEQ_2_SEQ_LM"),
    "causal": (transformers.AutoModelForCausalLM, "CAUSAL_LM"),
    "clip_text": (None, None),
}


def _frozen(role: str, folder: Path) -> Any:
    if role == "clip_text":
        return modules.ClipText(modules.load_clip(folder))
    config = transformers.AutoConfig.from_pretrained(folder, **({"num_labels": 2} if role == "reader" else {}))
    # Dropout costs a third of a step on a CPU, and so small an adapter has no need of it.
    config.update({name: 0.0 for name, value in config.to_dict().items() if "dropout" in name and value})
    if getattr(config, "dense_act_fn", "") == "gelu_new":
        config.dense_act_fn = "gelu_pytorch_tanh"  # the same function, in one pass
    return _ROLES[role][0].from_pretrained(folder, config=config, dtype=torch.float32)


@dataclass(frozen=True)
class Adapted:
    model: Any
    base: str  # a hub id or a path
    folder: Path  # where the base is

    @cached_property
    def tokenizer(self) -> Any:
        return transformers.AutoTokenizer.from_pretrained(self.folder)

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device  # type: ignore[no-any-return]

    def encode(self, *texts: list[str], most: int) -> Any:
        options = {"padding": True, "truncation": True, "split_special_tokens": True, "return_tensors": "pt"}
        return self.tokenizer(*texts, max_length=most, **options).to(self.device)

    def save(self, out: Path) -> Path:
        """In half precision. The config names the base as it was given, and not by its place in a cache."""
        if PartialState().is_main_process:
            out.mkdir(parents=True, exist_ok=True)
            weights = get_peft_model_state_dict(self.model, save_embedding_layers=False)
            halved = {name: weight.half().cpu() for name, weight in weights.items()}
            (out / "adapter_model.safetensors").write_bytes(save(halved))  # save_file would hide it from other users
            config = self.model.peft_config["default"].to_dict() | {"base_model_name_or_path": self.base}
            (out / "adapter_config.json").write_text(json.dumps(config, default=sorted, indent=1) + "\n")
        PartialState().wait_for_everyone()
        return out


def adapted(role: str, name: str | Path, seed: int = 0, rank: int = RANK, layers: list[str] | None = None) -> Adapted:
    """If `name` is an adapter already, it goes on learning. A new one starts by changing nothing."""
    transformers.set_seed(seed)
    folder = hub.fetch(str(name))
    under = hub.base_of(folder)
    try:
        frozen = _frozen(role, under or folder)
    except (OSError, ValueError) as error:
        raise ModelError(f"The model {name} cannot be trained here: {str(error).splitlines()[0]}") from error
    if under:
        model = PeftModel.from_pretrained(frozen, folder, is_trainable=True)
        base = str(model.peft_config["default"].base_model_name_or_path)
    else:
        targets = ["c_fc", "c_proj"] if role == "clip_text" else layers or "all-linear"
        heads = [name for name in HEADS if hasattr(frozen, name)] or None
        lora = LoraConfig(
            task_type=_ROLES[role][1], r=rank, lora_alpha=2 * rank, target_modules=targets, exclude_modules=heads
        )
        model, base = get_peft_model(frozen, lora), str(folder.absolute() if Path(name).is_dir() else name)
    return Adapted(model.to(PartialState().device).eval(), base, under or folder)
