"""The language model that a library's owner chose in the app. It is kept in the library's folder."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from pydantic import SecretStr

from rag.settings import Settings

FILE = "model.json"
PRESETS = {
    "Ollama": "http://localhost:11434/v1",
    "LM Studio": "http://localhost:1234/v1",
    "llama.cpp": "http://localhost:8080/v1",
    "OpenAI": "https://api.openai.com/v1",
}


@dataclass(frozen=True)
class ModelChoice:
    light: bool
    endpoint: str | None = None
    chat_model: str | None = None

    @classmethod
    def of(cls, settings: Settings) -> ModelChoice:
        return cls(settings.light, settings.endpoint, settings.chat_model)

    @property
    def host(self) -> str:
        """That text is sent to; empty if there is none."""
        return "" if self.light else urlsplit(self.endpoint or "").hostname or ""

    def applied(self, settings: Settings, key: str) -> Settings:
        return settings.model_copy(update=vars(self) | {"api_key": SecretStr(key)})


@dataclass(frozen=True)
class _Stored:
    choice: ModelChoice
    key: str
    instead_of: ModelChoice  # the environment's, at the time


def keep_choice(folder: Path, chosen: Settings, from_environment: Settings) -> None:
    stored = _Stored(ModelChoice.of(chosen), chosen.api_key.get_secret_value(), ModelChoice.of(from_environment))
    with open(folder / FILE, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(msgspec.json.encode(stored))


def with_kept_choice(folder: Path, from_environment: Settings) -> Settings:
    """Whichever was set last counts: a change to the environment overrules an earlier choice."""
    with suppress(OSError, msgspec.DecodeError):
        stored = msgspec.json.decode((folder / FILE).read_bytes(), type=_Stored)
        if stored.instead_of == ModelChoice.of(from_environment):
            return stored.choice.applied(from_environment, stored.key)
    return from_environment
