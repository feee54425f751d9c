"""What the text-to-text models are given and write. Training and the app must agree on every word."""

from collections.abc import Collection, Sequence

ABSTENTION = "unanswerable"
UNCHANGED = "same"  # a question that needs no more rewriting
SCORES = ("references", "correct", "source", "true", "neutral", "concise")  # CoV-RAG's six, a token each
REMEMBERED_TURNS = 3
REMEMBERED_CHARS = 70  # of each answer


def answering(question: str, passages: Sequence[str]) -> str:
    context = "\n\n".join(passages)
    return (
        f'Answer the question from the context. If it does not say, answer "{ABSTENTION}".'
        f"\n\n{context}\n\nQuestion: {question}"
    )


def abstains(reply: str) -> bool:
    return ABSTENTION in reply.lower() or not reply


def rewriting(turn: str, draft: str, history: Sequence[tuple[str, str]]) -> str:
    """`history` is of (question as it stands alone, answer), and `draft` is the rules' attempt."""
    said = " ".join(f"{question} {answer[:REMEMBERED_CHARS]};" for question, answer in history[-REMEMBERED_TURNS:])
    return f"Earlier: {said} Now: {turn} Draft: {UNCHANGED if draft == turn else draft} Rewrite it in full."


def verifying(question: str, passages: Sequence[str], answer: str, cited: int) -> str:
    listed = " ".join(f"[{number}] {passage}" for number, passage in enumerate(passages, 1))
    return f"{listed}\nQuestion: {question}\nAnswer: {answer} [{cited}]\nCheck the answer."


def chain(failed: Collection[str] = ()) -> str:
    """CoV-RAG's verification: the scores, then the verdict. The revised query follows it."""
    scores = " ".join(f"{name} {'no' if name in failed else 'yes'}" for name in SCORES)
    return f"{scores} verdict {'no' if failed else 'yes'} query"
