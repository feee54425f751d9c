"""Pagewitness: chat with PDFs, where every answer shows where it came from and has been checked."""

from rag.chat import Chat
from rag.errors import PasswordNeeded, RagError, Stopped
from rag.exports import to_markdown
from rag.library import Library
from rag.models.generation import Stop
from rag.records import Answer, Check, Claim, Conversation, Document, Evidence, Finding, Partial, Position, Step
from rag.review import Review
from rag.settings import Settings, silence_telemetry

silence_telemetry()  # nothing above imports a library that has any

__all__ = [
    "Answer",
    "Chat",
    "Check",
    "Claim",
    "Conversation",
    "Document",
    "Evidence",
    "Finding",
    "Library",
    "Partial",
    "PasswordNeeded",
    "Position",
    "RagError",
    "Review",
    "Settings",
    "Step",
    "Stop",
    "Stopped",
    "to_markdown",
]
