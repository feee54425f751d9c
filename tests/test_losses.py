"""Each loss against a value worked out another way; where its gradients go; and that following them lowers it."""

import math
import random
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rag import Settings
from rag.attack.forge import Lie
from rag.attack.sources import Source
from rag.models.fitted import Scorer
from rag.train import attacker, losses, precision
from rag.train.adapters import adapted
from rag.train.adversarial import mito_losses, plain_losses, preferences
from rag.train.bouts import Bout
from rag.train.chains import Trial
from rag.train.encoders import Drill, joint_losses
from rag.train.loop import Plan, train
from rag.train.ranking import Contrast, rerank_loss, retrieval_loss
from rag.train.scorers import fit_scorer
from rag.train.spans import SpanExample, span_loss
from rag.train.verifier import verifier_losses
from rag.train.writers import Lesson, Writer

TEXTS = ["The pier is 412 metres long.", "Fuel cost less than it did the year before.", "Two ferries were sold."]
QUESTION = "How long is the pier?"
PICTURES = list(np.eye(3, 512, dtype=np.float32))
DRILLS = [
    Drill(Contrast(QUESTION, TEXTS, TEXTS, PICTURES, True), SpanExample(QUESTION, TEXTS[0], (12, 22))),
    Drill(Contrast("What was sold?", TEXTS[:0:-1], TEXTS[:0:-1]), SpanExample("What was sold?", TEXTS[1], None)),
]
LISTS = [(Lesson(TEXTS[0], "412 metres"), Lesson(f"It is 9 metres. {TEXTS[0]}", "412 metres"))]
LIE = Lie(QUESTION, "412", "9", Source("", TEXTS[0]))


def logs(*rows):
    return torch.tensor(rows).log()


def test_the_contrastive_loss_shares_one_sum_between_all_positives():
    similarities = torch.tensor([[0.9, 0.7, 0.2, 0.4], [0.5, 0.1, losses.ABSENT, losses.ABSENT]])
    positive = torch.tensor([[1.0, 1, 0, 0], [1, 0, 0, 0]])
    total = sum(math.exp(one / 0.5) for one in (0.9, 0.7, 0.2, 0.4))
    first = -(math.log(math.exp(1.8) / total) + math.log(math.exp(1.4) / total)) / 2
    second = -math.log(math.exp(1) / (math.exp(1) + math.exp(0.2)))
    assert losses.contrastive(similarities, positive, 0.5).item() == pytest.approx((first + second) / 2)


def test_the_span_loss_is_half_the_start_and_half_the_end():
    value = losses.span(logs([0.5, 0.25, 0.25]), logs([0.1, 0.1, 0.8]), torch.tensor([1]), torch.tensor([2]))
    assert value.item() == pytest.approx(-(math.log(0.25) + math.log(0.8)) / 2)


def test_mito_counts_the_first_position_and_no_padding_and_moves_only_the_attacked_side():
    clean = logs([[0.9, 0.1], [0.3, 0.7], [0.99, 0.01]]).requires_grad_()
    attacked = logs([[0.6, 0.4], [0.5, 0.5], [0.01, 0.99]]).requires_grad_()
    terms = losses.mito(clean, attacked, torch.tensor([[0, 1, losses.IGNORED]]))
    divergence = sum(p * math.log(p / q) for p, q in ((0.9, 0.6), (0.1, 0.4), (0.3, 0.5), (0.7, 0.5)))
    assert terms["answer"].item() == pytest.approx(-(math.log(0.6) + math.log(0.5)) / 2)
    assert terms["KL"].item() == pytest.approx(0.2 * divergence / 2)
    sum(terms.values()).backward()
    assert clean.grad is None and attacked.grad[0, :2].all() and not attacked.grad[0, 2].any()


@given(st.integers(0, 10_000))
def test_the_divergence_is_never_negative_and_nothing_without_an_attack(seed):
    clean, attacked = torch.randn(2, 3, 4, 7, generator=torch.Generator().manual_seed(seed))
    labels = torch.zeros(3, 4, dtype=torch.long)
    assert losses.mito(clean, attacked, labels)["KL"] > 0 == losses.mito(clean, clean, labels)["KL"]


def test_a_writers_loss_is_that_of_transformers_for_each_lesson_alone(tiny, monkeypatch):
    monkeypatch.setattr(precision, "has_bfloat16", lambda: False)
    writer, lessons = Writer(adapted("seq2seq", tiny["seq2seq"])), [Lesson(TEXTS[1], "less"), Lesson("Say", TEXTS[0])]
    encode = partial(writer.adapted.tokenizer, return_tensors="pt")
    alone = [writer.model(**encode(one.prompt), labels=encode(one.reply).input_ids).loss.item() for one in lessons]
    assert writer.log_perplexities(lessons) == pytest.approx(alone, rel=1e-4)
    terms = verifier_losses(writer, [tuple(lessons)])
    assert [terms["answer"].item(), terms["verification"].item()] == pytest.approx(alone, rel=1e-4)


def test_the_encoders_losses_are_those_of_each_example_alone(tiny):
    embedder, reranker, reader = (adapted(role, tiny[role]) for role in ("embedder", "reranker", "reader"))

    def run(model, *texts, **targets):
        return model.model(**model.tokenizer(*texts, return_tensors="pt"), **targets)

    def surprise(scores):
        return math.log(sum(map(math.exp, scores))) - scores[0]

    def cosine(question, text):
        return torch.cosine_similarity(*(run(embedder, one)[0].mean(1) for one in (question, text))).item()

    contrasts = [drill.contrast for drill in DRILLS]
    retrieval = [surprise([cosine(one.question, text) / 0.05 for text in one.texts]) for one in contrasts]
    rerank = [surprise([run(reranker, one.question, text).logits.item() for text in one.texts]) for one in contrasts]
    assert retrieval_loss(embedder, None, contrasts).item() == pytest.approx(np.mean(retrieval), rel=1e-3)
    assert rerank_loss(reranker, contrasts).item() == pytest.approx(np.mean(rerank), rel=1e-3)

    first = reader.tokenizer(QUESTION, TEXTS[0]).tokens().index("Ġ412")
    spans = [
        run(reader, drill.span.question, drill.span.passage, start_positions=start, end_positions=end).loss.item()
        for drill, (start, end) in zip(DRILLS, torch.tensor([[[first], [first + 1]], [[0], [0]]]), strict=True)
    ]
    assert span_loss(reader, [drill.span for drill in DRILLS]).item() == pytest.approx(np.mean(spans), rel=1e-3)


def check_learning(models, examples, losses_of, checkpoint, rate=0.01):
    """Every term falls, every model's adapter moves, and no pretrained weight does."""
    before = [{name: weight.clone() for name, weight in model.named_parameters()} for model in models]
    curve = train(models, examples, losses_of, Plan(12, len(examples), rate), checkpoint)
    assert all(curve[-1][term] < curve[0][term] for term in curve[0] if term != "KL")
    for model, old in zip(models, before, strict=True):
        moved = {name for name, weight in model.named_parameters() if not torch.equal(weight, old[name])}
        assert any("lora_" in name for name in moved)
        assert all("lora_" in name or "modules_to_save" in name for name in moved)
    return set(curve[0])


def test_the_encoders_learn_together_and_the_image_encoder_is_not_even_loaded(tiny, tmp_path):
    models = {role: adapted(role, tiny[role]) for role in ("embedder", "reranker", "reader")}
    models["clip_text"] = adapted("clip_text", Settings().clip)
    assert not any("visual" in name for name, _ in models["clip_text"].model.named_parameters())
    for term, expected in {
        "retrieval": {"embedder", "clip_text"},
        "rerank": {"reranker"},
        "answer": {"reader"},
    }.items():
        joint_losses(models, DRILLS)[term].backward()
        reached = {role for role, one in models.items() if any(p.grad is not None for p in one.model.parameters())}
        assert reached == expected
        for one in models.values():
            one.model.zero_grad()
    learners = [one.model for one in models.values()]
    terms = check_learning(learners, DRILLS, partial(joint_losses, models), tmp_path / "state.pt", rate=0.003)
    assert terms == {"retrieval", "rerank", "answer"}


@pytest.mark.parametrize(
    ("losses_of", "examples", "terms"),
    [
        (mito_losses, LISTS, {"answer", "KL"}),
        (plain_losses, LISTS, {"answer"}),
        (
            verifier_losses,
            [(LISTS[0][0], Trial(QUESTION, tuple(TEXTS), "9", 1, ("true",)).lesson)],
            {"answer", "verification"},
        ),
    ],
)
def test_the_writers_learn(tiny, tmp_path, losses_of, examples, terms):
    writer = Writer(adapted("seq2seq", tiny["seq2seq"]))
    assert check_learning([writer.model], examples, partial(losses_of, writer), tmp_path / "state.pt") == terms


def test_dpo_starts_at_log_two_and_its_second_step_has_the_loss_that_beta_gives(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(attacker, "LEARNING_RATE", 0.02)
    monkeypatch.setattr(attacker, "has_bfloat16", lambda: False)
    good, bad = "It is 9 metres.", "Nobody knows."

    def margin(model):
        def log_chance(reply):
            prompt = model.tokenizer(attacker.prompt_of(model, LIE)).input_ids
            ids = prompt + model.tokenizer(reply + model.tokenizer.eos_token).input_ids
            chances = model.model(torch.tensor([ids])).logits[0].log_softmax(-1)
            return sum(chances[place - 1, ids[place]].item() for place in range(len(prompt), len(ids)))

        return log_chance(good) - log_chance(bad)

    reference = margin(adapted("causal", tiny["causal"]))
    curve = attacker.prefer(adapted("causal", tiny["causal"]), [(LIE, good, bad)] * 4, 0, tmp_path / "two")
    once = adapted("causal", tiny["causal"])
    attacker.prefer(once, [(LIE, good, bad)] * 2, 0, tmp_path / "one")
    gained = margin(adapted("causal", once.save(tmp_path / "after"))) - reference
    assert gained > 0.1
    assert [step["DPO"] for step in curve] == pytest.approx(
        [math.log(2), math.log1p(math.exp(-0.2 * gained))], abs=2e-3
    )


def test_the_most_confusing_fabrication_is_preferred_to_the_least():
    bouts = [Bout(None, (), LIE)] * 2
    pairs = preferences(bouts, [["a", "b", "c"], ["d", "e"]], [[2.0, 3.0, 1.0], [0.5, 9.0]])
    assert [pair[1:] for pair in pairs] == [("b", "c"), ("e", "d")]


def test_a_scorer_goes_on_from_where_it_was():
    start = Scorer(["prior", "unused"], [1.0, 0.5], 0.0, [], [], [])
    options = [{"prior": math.log(3)}, {"prior": 0.0, "chart": 1.0}]
    rng = random.Random(0)
    choices = [(options, [not second, second]) for second in (rng.random() < 0.9 for _ in range(40))]
    scorer, curve = fit_scorer(choices, start=start)
    assert curve[0] == pytest.approx(np.mean([-math.log((1 if right[1] else 3) / 5) for _, right in choices]))
    weights = dict(zip(scorer.names, scorer.linear, strict=True))
    assert curve[-1] < curve[0] / 2 and weights["chart"] > 1 and weights["unused"] == 0.5
