"""Every setting. Each is read from the environment as PAGEWITNESS_<NAME>."""

import os
from pathlib import Path
from typing import Any, Literal

import platformdirs
from pydantic import Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from rag.errors import BadRequest

APP = "pagewitness"
DEFAULT_WRITER = "HuggingFaceTB/SmolLM3-3B"
WEIGHTS = Path(__file__).parent / "weights"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PAGEWITNESS_", frozen=True, env_ignore_empty=True)

    library: Path = Field(default_factory=lambda: platformdirs.user_data_path(APP) / "library")
    model_cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path(APP) / "models")
    chroma: HttpUrl | None = None
    chroma_token: SecretStr = SecretStr("")

    embedder: str = "ibm-granite/granite-embedding-30m-english"
    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    reader: str = "deepset/tinyroberta-squad2"
    second_reader: str = "deepset/roberta-base-squad2"
    entailment: str = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
    clip: str = "timm/vit_base_patch32_clip_224.openai"
    vision: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    multilingual_embedder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    multilingual_reranker: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    multilingual_reader: str = str(WEIGHTS / "multilingual-reader")
    plain_reader: str = "google/flan-t5-base"
    attacker: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    robust_reader: str = str(WEIGHTS / "robust-reader")
    tuned: Path | None = None
    device: Literal["auto", "int8", "cpu", "cuda", "mps"] = "auto"

    light: bool = False
    chat_model: str | None = None
    endpoint: str | None = None
    api_key: SecretStr = SecretStr("")
    endpoint_images: bool = True
    endpoint_timeout: float = Field(120, gt=0)
    context_tokens: int = Field(4096, ge=512)

    max_rounds: int = Field(3, ge=1)

    max_file_mb: int = Field(500, gt=0)
    max_pages: int = Field(10_000, gt=0)
    max_question_chars: int = Field(2_000, gt=0)
    max_claim_chars: int = Field(10_000, gt=0)
    page_seconds: float = Field(60, gt=0)

    login: SecretStr | None = None
    visitor_hours: float = Field(24, gt=0)
    visitor_uploads: int = Field(20, gt=0)
    visitor_file_mb: int = Field(50, gt=0)
    visitor_pages: int = Field(1_000, gt=0)
    max_visitors: int = Field(500, gt=0)

    def tuned_parts(self) -> dict[str, Path]:
        """What `pagewitness train` left in the `tuned` folder or just below it. Of two with one name, the newer."""
        if self.tuned is None:
            return {}
        folder = self.tuned.expanduser().absolute()
        found = [*folder.glob("parts/*"), *folder.glob("[!.]*/parts/*")]
        if not found:
            raise BadRequest(f"PAGEWITNESS_TUNED is {self.tuned}, which holds no result of `pagewitness train`.")
        return {path.stem: path for path in sorted(found, key=lambda path: path.stat().st_mtime_ns)}


def load_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadRequest(f"The setting PAGEWITNESS_{str(fault['loc'][0]).upper()} is wrong: {fault['msg']}.") from None


def silence_telemetry() -> None:
    """Our dependencies read these as they are imported, here and in every worker process."""
    os.environ.update(
        ORT_DISABLE_TELEMETRY="1",
        HF_HUB_DISABLE_TELEMETRY="1",
        GRADIO_ANALYTICS_ENABLED="False",
        ANONYMIZED_TELEMETRY="False",
    )
