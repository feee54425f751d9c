"""Each small model as a torch module that takes one unpadded input. Both back ends run these."""

import json
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from rag.models.hub import POOLING, base_of

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

# While it loads a model, transformers patches torch and itself for the whole process.
_loading = threading.Lock()


@dataclass
class Loaded:
    module: torch.nn.Module
    example: dict[str, torch.Tensor]
    tokenizer: Tokenizer
    facts: dict[str, Any] = field(default_factory=dict)


class TextHead(torch.nn.Module):
    def __init__(self, model: Any, role: str, pool_first: bool) -> None:
        super().__init__()
        self.model, self.role, self.pool_first = model, role, pool_first
        self.has_segments = getattr(model.config, "type_vocab_size", 0) > 1

    def forward(self, ids: torch.Tensor, segments: torch.Tensor) -> torch.Tensor:
        output = self.model(input_ids=ids, **({"token_type_ids": segments} if self.has_segments else {}))
        if self.role == "embedder":
            return output[0][0, 0] if self.pool_first else output[0][0].mean(dim=0)  # type: ignore[no-any-return]
        if self.role == "reader":
            return torch.cat([output.start_logits, output.end_logits])
        return output.logits[0]  # type: ignore[no-any-return]


class ClipImage(torch.nn.Module):
    def __init__(self, clip: Any) -> None:
        super().__init__()
        self.visual = clip.visual

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.visual(pixels)[0]  # type: ignore[no-any-return]


class ClipText(torch.nn.Module):
    """Attention is causal, so leaving out the padding to 77 tokens changes nothing but the time taken."""

    def __init__(self, clip: Any) -> None:
        super().__init__()
        del clip.visual
        self.clip = clip

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        clip, length = self.clip, ids.shape[1]
        states = clip.token_embedding(ids) + clip.positional_embedding[:length]
        states = clip.transformer(states, attn_mask=clip.attn_mask[:length, :length])
        return (clip.ln_final(states[:, -1]) @ clip.text_projection)[0]  # type: ignore[no-any-return]


def load_pretrained(auto_class: Any, folder: Path, **options: Any) -> Any:
    """A transformers model in full precision, with its adapter merged in if `folder` holds one."""
    base = base_of(folder) or folder
    with _loading:
        return merged(auto_class.from_pretrained(base, **{"dtype": torch.float32} | options), folder)


def merged(model: Any, folder: Path) -> Any:
    if base_of(folder):
        from peft import PeftModel

        model = PeftModel.from_pretrained(model, folder).merge_and_unload()
    return model.eval()


def load_clip(folder: Path) -> Any:
    import open_clip

    with _loading:
        return open_clip.create_model(f"local-dir:{base_of(folder) or folder}").eval()


def pools_first(folder: Path) -> bool:
    """Whether an embedder's vector is that of its first token, as opposed to the mean."""
    pooling = (base_of(folder) or folder) / POOLING
    return pooling.exists() and bool(json.loads(pooling.read_text()).get("pooling_mode_cls_token"))


def load(role: str, folder: Path, dtype: torch.dtype | str = torch.float32) -> Loaded:
    tokenizer = transformers.AutoTokenizer.from_pretrained(base_of(folder) or folder).backend_tokenizer
    ids = torch.tensor([tokenizer.encode("An example of some length").ids])
    if role.startswith("clip"):
        import open_clip

        clip = load_clip(folder)
        if role == "clip_text":
            return Loaded(merged(ClipText(clip), folder), {"ids": ids}, tokenizer, {"length": clip.context_length})
        config = open_clip.get_model_preprocess_cfg(clip)
        side = clip.visual.image_size[0]
        facts = {"side": side, "mean": list(config["mean"]), "std": list(config["std"])}
        return Loaded(ClipImage(clip), {"pixels": torch.zeros(1, 3, side, side)}, tokenizer, facts)

    if role == "reader":
        model = load_pretrained(transformers.AutoModelForQuestionAnswering, folder, num_labels=2, dtype=dtype)
    elif role == "embedder":
        model = load_pretrained(transformers.AutoModel, folder, dtype=dtype)
    else:
        model = load_pretrained(transformers.AutoModelForSequenceClassification, folder, dtype=dtype)
    labels = [label.lower() for _, label in sorted(model.config.id2label.items())]
    example = {"ids": ids, "segments": torch.zeros_like(ids)}
    return Loaded(TextHead(model, role, pools_first(folder)).eval(), example, tokenizer, {"labels": labels})
