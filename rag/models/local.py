"""A chat or vision-language model run in this process by transformers."""

import io
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
import transformers
from PIL import Image

from rag.errors import ModelError
from rag.models import hub
from rag.models.generation import SAMPLING_TEMPERATURE, ContextOverflow, Message, Stop
from rag.models.modules import load_pretrained
from rag.models.network import exclusive


def without_controls(text: str, tokenizer: Any) -> str:
    """A PDF that spells out a control token must not be able to start a new turn."""
    for token in tokenizer.added_tokens_encoder:
        text = text.replace(token, f"{token[0]} {token[1:]}") if len(token.strip()) > 2 else text
    return text


class LocalModel:
    def __init__(self, name: str, device: str) -> None:
        folder = hub.fetch(name)
        base = hub.base_of(folder) or folder
        self._name, self._device = name, "cpu" if device == "int8" else device
        self._thread = ThreadPoolExecutor(1, "generation")  # one reply at a time, in order
        try:
            with hub.announce(name, "Loading"):
                config = transformers.AutoConfig.from_pretrained(base)
                self.sees_images = hasattr(config, "vision_config")
                self._processor: Any = transformers.AutoProcessor.from_pretrained(base)
                kind = (
                    transformers.AutoModelForImageTextToText if self.sees_images else transformers.AutoModelForCausalLM
                )
                dtype = torch.float32 if self._device == "cpu" else "auto"  # most CPUs are slow at half precision
                with exclusive(self._device):
                    self._model = load_pretrained(kind, folder, dtype=dtype).to(self._device)
        except (OSError, ValueError) as error:
            raise ModelError(f"The model {name} cannot be used for chat: {str(error).splitlines()[0]}") from error
        self._tokenizer = getattr(self._processor, "tokenizer", self._processor)
        self._context = getattr(config.get_text_config(), "max_position_embeddings", 4096)
        if not self._processor.chat_template:
            raise ModelError(f"The model {name} has no chat template. Choose an instruction-tuned one.")

    def _inputs(self, messages: Sequence[Message], max_tokens: int) -> Any:
        def content(message: Message) -> Any:
            images = [{"type": "image", "image": Image.open(io.BytesIO(image))} for image in message.images]
            text = without_controls(message.text, self._tokenizer)
            return [*images, {"type": "text", "text": text}] if self.sees_images else text

        # Tiling costs an encoder pass for each of a dozen tiles, which only a GPU can afford.
        options = (
            {"processor_kwargs": {"do_image_splitting": False}} if self.sees_images and self._device == "cpu" else {}
        )
        chat = [{"role": message.role, "content": content(message)} for message in messages]
        inputs = self._processor.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt", **options
        )
        if inputs["input_ids"].shape[1] + max_tokens > self._context:
            raise ContextOverflow(f"The evidence does not fit in the context of {self._name}.")
        return inputs

    def _generate(
        self, inputs: Any, max_tokens: int, halts: Sequence[threading.Event], seed: int | None, **options: Any
    ) -> Any:
        if seed is not None:
            torch.manual_seed(seed)
            options |= {"temperature": SAMPLING_TEMPERATURE}
        halted = transformers.StoppingCriteriaList(
            [lambda *_, **__: torch.tensor([any(h.is_set() for h in halts)], device=self._device)]
        )
        options |= {"max_new_tokens": max_tokens, "do_sample": seed is not None, "stopping_criteria": halted}
        with exclusive(self._device):
            return self._model.generate(**inputs.to(self._device), **options)

    def stream(
        self, messages: Sequence[Message], max_tokens: int, stop: Stop, seed: int | None = None
    ) -> Iterator[str]:
        inputs, abandoned = self._inputs(messages, max_tokens), threading.Event()
        streamer = transformers.TextIteratorStreamer(self._tokenizer, skip_prompt=True, skip_special_tokens=True)
        work = self._thread.submit(self._generate, inputs, max_tokens, (stop, abandoned), seed, streamer=streamer)
        work.add_done_callback(lambda _: streamer.end())  # generate does not, if it fails
        try:
            yield from filter(None, streamer)
        finally:
            abandoned.set()
        work.result()
        stop.check()

    def answer(self, messages: Sequence[Message], max_tokens: int, stop: Stop) -> tuple[str, float]:
        """The greedy reply, and its probability."""
        inputs = self._inputs(messages, max_tokens)
        options = {"output_scores": True, "return_dict_in_generate": True}
        output = self._thread.submit(self._generate, inputs, max_tokens, (stop,), None, **options).result()
        stop.check()
        with exclusive(self._device):
            chance = float(torch.stack([scores.softmax(-1).max() for scores in output.scores]).prod())
            tokens = output.sequences[0, -len(output.scores) :].tolist()
        return self._tokenizer.decode(tokens, skip_special_tokens=True), chance
