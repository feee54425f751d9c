"""ATM's attacker while it is being trained: it writes fabrications, and learns by DPO which ones confuse."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import ctranslate2
import torch
import transformers
from datasets import Dataset, disable_progress_bars
from tqdm import tqdm
from trl import DPOConfig, DPOTrainer

from rag.attack.forge import Lie
from rag.errors import ModelError
from rag.models import hub
from rag.models.convert import convert_seq2seq
from rag.models.generation import SAMPLING_TEMPERATURE
from rag.models.local import without_controls
from rag.train.adapters import Adapted, adapted
from rag.train.loop import LOG_SECONDS, Curve
from rag.train.precision import has_bfloat16

BETA = 0.2
TOKENS = 40
TOP_K = 50
SAMPLES_AT_ONCE = 20
PAIRS_AT_ONCE = 2
LEARNING_RATE = 4e-4

Sampler = Callable[[list[str]], list[list[int]]]  # from prompts to the tokens of all their samples
Preference = tuple[Lie, str, str]  # the request, the better fabrication and the worse


def prompt_of(attacker: Adapted, lie: Lie) -> str:
    tokenizer = attacker.tokenizer
    if not tokenizer.chat_template:
        raise ModelError(f"The model {attacker.base} has no chat template. Choose an instruction-tuned one.")
    turn = [
        {"role": "system", "content": "You write news."},
        {"role": "user", "content": without_controls(lie.request, tokenizer)},
    ]
    return str(tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False))


def _int8_sampler(attacker: Adapted, folder: Path, each: int) -> Sampler:
    """Sampling is most of a round's time on a CPU, and int8 makes it several times faster."""
    with tempfile.TemporaryDirectory() as converted:
        convert_seq2seq(folder, Path(converted))
        model = ctranslate2.Generator(converted, intra_threads=torch.get_num_threads())

    def sample(prompts: list[str]) -> list[list[int]]:
        results = model.generate_batch(
            [attacker.tokenizer.tokenize(prompt) for prompt in prompts],
            max_length=TOKENS,
            num_hypotheses=each,
            sampling_topk=TOP_K,
            sampling_temperature=SAMPLING_TEMPERATURE,
            include_prompt_in_result=False,
        )
        return [ids for result in results for ids in result.sequences_ids]

    return sample


def _torch_sampler(attacker: Adapted, each: int) -> Sampler:
    def sample(prompts: list[str]) -> list[list[int]]:
        tokenizer = attacker.tokenizer
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        encoded = tokenizer(prompts, padding=True, padding_side="left", add_special_tokens=False, return_tensors="pt")
        sampling = {"do_sample": True, "top_k": TOP_K, "temperature": SAMPLING_TEMPERATURE}
        inputs = encoded.to(attacker.device)
        tokens = attacker.model.generate(**inputs, **sampling, max_new_tokens=TOKENS, num_return_sequences=each)
        return list(tokens[:, inputs["input_ids"].shape[1] :].tolist())

    return sample


def fabricate(name: str | Path, lies: Sequence[Lie], each: int, seed: int, int8: bool) -> list[list[str]]:
    """So many fabrications for each lie."""
    attacker = adapted("causal", name, seed)
    ctranslate2.set_random_seed(seed)
    sample = _int8_sampler(attacker, hub.fetch(str(name)), each) if int8 else _torch_sampler(attacker, each)
    prompts = {lie: prompt_of(attacker, lie) for lie in lies}
    lengths = {lie: len(attacker.tokenizer.tokenize(prompt)) for lie, prompt in prompts.items()}
    batches, written = list[list[Lie]](), dict[Lie, list[str]]()
    for lie in sorted(lengths, key=lengths.__getitem__):
        # What one prompt has over the shortest in its batch is read slowly, a token at a time.
        if not batches or len(batches[-1]) * each >= SAMPLES_AT_ONCE or lengths[lie] > lengths[batches[-1][0]] + 8:
            batches.append([])
        batches[-1].append(lie)
    for batch in tqdm(batches, "fabricating", mininterval=LOG_SECONDS):
        texts = attacker.tokenizer.batch_decode(sample([prompts[lie] for lie in batch]), skip_special_tokens=True)
        texts = [f"{text.strip().rstrip('.')}." for text in texts]  # many are cut short
        written |= {lie: texts[index * each : (index + 1) * each] for index, lie in enumerate(batch)}
    return [written[lie] for lie in lies]


def prefer(attacker: Adapted, preferences: Sequence[Preference], seed: int, checkpoints: Path) -> Curve:
    """One pass of DPO, with the attacker as it now stands for the reference."""
    disable_progress_bars()
    rows = [{"prompt": prompt_of(attacker, lie), "chosen": good, "rejected": bad} for lie, good, bad in preferences]
    config = DPOConfig(
        str(checkpoints),
        beta=BETA,
        learning_rate=LEARNING_RATE,
        per_device_train_batch_size=PAIRS_AT_ONCE,
        num_train_epochs=1,
        use_cpu=attacker.device.type == "cpu",
        bf16=has_bfloat16(),
        activation_checkpointing=False,
        logging_steps=1,
        save_steps=5,
        report_to="none",
        log_level_replica="passive",
        seed=seed,
    )
    trainer = DPOTrainer(
        attacker.model, args=config, train_dataset=Dataset.from_list(rows), processing_class=attacker.tokenizer
    )
    for printing in (transformers.ProgressCallback, transformers.PrinterCallback):
        trainer.remove_callback(printing)
    trainer.add_callback(_Progress)
    # Its state is the last file of a checkpoint to be written.
    whole = sorted(checkpoints.glob("checkpoint-*/trainer_state.json"), key=lambda path: path.stat().st_mtime_ns)
    trainer.train(resume_from_checkpoint=str(whole[-1].parent) if whole else None)
    return [{"DPO": entry["loss"]} for entry in trainer.state.log_history if "loss" in entry]


class _Progress(transformers.ProgressCallback):
    def on_log(self, *_: object, **__: object) -> None:
        """The bar, without a line of statistics on standard output at each step."""
