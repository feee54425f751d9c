"""Models with real tokenizers and a few random weights: enough to be trained in a second."""

import transformers

from rag import Settings
from rag.models import hub

SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}


def _saved(folder, like, auto_class, **sizes):
    transformers.set_seed(0)
    source = hub.fetch(like)
    auto_class.from_config(transformers.AutoConfig.from_pretrained(source, dtype="float32", **sizes)).save_pretrained(
        folder
    )
    transformers.AutoTokenizer.from_pretrained(source).save_pretrained(folder)
    return str(folder)


def tiny_models(folder):
    """By role."""
    settings = Settings()
    t5 = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_decoder_layers": 1, "num_heads": 2}
    kinds = {
        "embedder": (settings.embedder, transformers.AutoModel, SIZES),
        "reranker": (settings.reranker, transformers.AutoModelForSequenceClassification, SIZES),
        "reader": (settings.reader, transformers.AutoModelForQuestionAnswering, SIZES),
        "seq2seq": (settings.plain_reader, transformers.AutoModelForSeq2SeqLM, t5),
        "causal": (
            "HuggingFaceTB/SmolLM2-135M-Instruct",
            transformers.AutoModelForCausalLM,
            SIZES | {"num_key_value_heads": 2, "head_dim": 16},
        ),
    }
    return {role: _saved(folder / role, like, kind, **sizes) for role, (like, kind, sizes) in kinds.items()}
