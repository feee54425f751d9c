"""The sample PDFs, made by assets/make_samples.py, and questions to try on each."""

from pathlib import Path

FOLDER = Path(__file__).parent

QUESTIONS = {
    "ferry-annual-report.pdf": (
        "How many passengers did the ferries carry in 2023?",
        "What was the percentage change in fuel from 2022 to 2023?",
        "Which route has the most sailings?",
    ),
    "beehive-paper.pdf": ("Why are recordings made during rain discarded?", "Show me the architecture diagram"),
    "roof-farm-slides.pdf": ("How much will the greenhouse cost?",),
}
