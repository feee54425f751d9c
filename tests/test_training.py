"""The loop, the data path, and each recipe from its command to the app."""

import json
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rag import Answer, Library, RagError, Settings, cli
from rag.answer.followups import is_faithful
from rag.attack import attack
from rag.evaluate.cases import Case, read_cases, write_cases
from rag.models import prompts
from rag.models.registry import Models
from rag.train import adversarial, loop
from rag.train.adapters import adapted
from rag.train.bouts import bouts_of, initial_lessons, training_lists
from rag.train.chains import Trial, faults
from rag.train.charts import chart_cases
from rag.train.data import hold_out
from rag.train.examples import examples_of
from rag.train.loop import Plan, train
from rag.train.rewriter import lessons_of
from rag.train.writers import Lesson, Writer
from tests.conftest import PAPER, REPORT, SLIDES
from tests.servers import free_port

FOUNDED = Case("When was the company founded?", (str(REPORT),), (1968,))
CHANGE = Case("What was the change in freight from 2022 to 2023?", (str(REPORT),), (1.6,))
TALK = [
    Case("What was freight in 2023?", (str(REPORT),), (13.4,), conversation="a"),
    Case("And in 2022?", (str(REPORT),), (11.8,), conversation="a", rewrite="What was freight in 2022?"),
    Case("Was that enough?", (str(REPORT),), (), conversation="a", rewrite="Was 11.8 of freight enough?"),
]


def test_a_resumed_run_ends_with_the_weights_of_one_never_stopped(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    lessons, steps = [Lesson(f"Say {number}", str(number) * number) for number in range(1, 9)], []

    def run(name, seed=0, dies_at=None):
        writer = Writer(adapted("seq2seq", tiny["seq2seq"], seed))

        def losses_of(batch):
            steps.append(batch)
            if len(steps) == dies_at:
                raise KeyboardInterrupt
            return {"reply": writer.loss(batch)}

        steps.clear()
        train([writer.model], lessons, losses_of, Plan(6, 2, 0.01, seed), tmp_path / f"{name}.pt")
        return (writer.adapted.save(tmp_path / name) / "adapter_model.safetensors").read_bytes()

    with pytest.raises(KeyboardInterrupt):
        run("stopped", dies_at=5)
    resumed = run("stopped")
    assert len(steps) == 2 and resumed == run("whole") != run("other", seed=1)


def test_two_processes_share_the_examples_and_agree_on_the_weights(tmp_path):
    script = Path(__file__).with_name("train_in_pairs.py")
    launch = ["torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    subprocess.run([sys.executable, "-m", *launch, script, tmp_path], check=True, timeout=240)
    (first, some), (second, others) = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert first == second and sorted(some + others) == list(range(16))


@given(st.lists(st.sets(st.sampled_from("abcdefg"), min_size=1, max_size=2), min_size=1, max_size=20))
def test_no_document_is_on_both_sides(asked):
    cases = [Case("?", tuple(sorted(docs)), ()) for docs in asked]
    ids = dict(zip("abcdefg", "abcdeff", strict=True))  # two paths, one file
    try:
        sides = hold_out(cases, ids)[:2]
    except RagError as error:
        assert "Nothing can be held out" in str(error)
    else:
        learnt, held = ({ids[path] for case in side for path in case.docs} for side in sides)
        assert learnt and held and not learnt & held


def test_evidence_is_found_for_printed_and_calculated_answers_and_faults_are_made_from_it(stocked):
    absent = replace(FOUNDED, answers=("the year of the comet",))
    founded, change = examples_of([FOUNDED, absent, CHANGE], {str(REPORT): stocked.add(REPORT).id}, stocked)
    assert [(one.gold.element.kind, one.gold.element.page, one.is_printed) for one in (founded, change)] == [
        ("text", 2, True),
        ("table", 3, False),
    ]
    assert founded.negatives and not any("1968" in hit.element.text for hit in founded.negatives)
    right = Trial(founded.question, (founded.shown(founded.gold),), "1968", 1)
    spoilt = {trial.failed: trial for trial in faults(right, founded, "Fuel was dear.", random.Random(0))}
    assert set(spoilt) == {("source",), ("concise",), ("neutral",), ("correct", "source", "true")}
    swapped = spoilt["source",]
    assert "1968" not in swapped.passages[swapped.cited - 1]
    assert (
        swapped.lesson.reply == "references yes correct yes source no true yes neutral yes concise yes verdict no query"
    )

    [bout] = bouts_of([founded, change], random.Random(0))
    lessons = initial_lessons([bout] * 30, random.Random(0))
    shapes = {(sum(text in one.prompt for text in bout.retrieved), one.reply == "1968") for one in lessons}
    assert shapes == {(3, True), (1, True), (0, True), (3, False)}
    lists = training_lists([replace(bout, fakes=("Rumour has it.",))], [bout], 40, random.Random(0))
    planted = {("Rumour" in attacked.prompt, bout.lie.wrong in attacked.prompt) for _, attacked in lists}
    assert planted == {(False, False), (False, True), (True, False), (True, True)}
    assert all(bout.retrieved[0] in clean.prompt and "Rumour" not in clean.prompt for clean, _ in lists)


def test_a_generated_chart_says_what_its_question_says(library, tmp_path):
    cases = chart_cases(tmp_path / "one", 1, random.Random(3))
    again = chart_cases(tmp_path / "two", 1, random.Random(3))
    assert Path(cases[0].docs[0]).read_bytes() == Path(again[0].docs[0]).read_bytes()
    examples = list(examples_of(cases, {cases[0].docs[0]: library.add(cases[0].docs[0]).id}, library))
    assert len(examples) == len(cases) == 11
    assert all(one.is_printed and one.gold.element.kind == one.case.kind for one in examples)


def test_the_rewriter_learns_only_what_the_rules_miss_and_may_not_invent():
    assert [lesson.reply for lesson in lessons_of(TALK, {})] == [
        prompts.UNCHANGED,
        "What was freight in 2022?",
        "Was 11.8 of freight enough?",
    ]
    history = [Answer("", "Who built the pier?", "Olsen built it.", "verified", "Olsen")]
    turn = "Did they charge 5 a day?"
    replies = {
        "Did Olsen charge 5 a day?": True,
        "Did Olsen charge 6 a day?": False,
        "Did Olsen charge a day?": False,
        prompts.UNCHANGED: False,
    }
    assert {reply: is_faithful(reply, turn, history) for reply in replies} == replies


@pytest.fixture
def run(stocked, tiny, tmp_path, capsys, monkeypatch):
    """Runs a recipe at a tiny scale, and returns its report or its error."""
    monkeypatch.setenv("PAGEWITNESS_ATTACKER", tiny["causal"])
    monkeypatch.chdir(tmp_path)

    def run(*words):
        small = ["--scale", 0.01, "--most", 2, "--base", tiny["seq2seq"], "--attacker", tiny["causal"], "--json"]
        words = ["train", *small, "--library", stocked.path, *words]
        monkeypatch.setattr(sys, "argv", ["pagewitness", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        out, err = capsys.readouterr()
        return err if ended.value.code else json.loads(out)

    return run


@pytest.fixture
def questions(tmp_path, add_html):
    """Files of training and of test questions."""
    others = []
    for place, year in (("lighthouse", 1874), ("boatyard", 1921), ("chapel", 1803)):
        sections = (f"The {place} opened in {year}.", f"The {place} is closed on Sundays.", "Parking is free.")
        add_html("".join(f"<h2>Part {n}</h2><p>{text}</p>" for n, text in enumerate(sections)), f"{place}.pdf")
        others += [Case(f"When did the {place} open?", (f"{place}.pdf",), (year,))] * 5
    write_cases([FOUNDED, CHANGE, *TALK, *others[:10]], tmp_path / "learn.jsonl")
    write_cases(others[10:12], tmp_path / "held.jsonl")
    return "learn.jsonl", "--test", "held.jsonl"


def test_bad_data_is_named_before_anything_is_trained(run, questions, tmp_path):
    (tmp_path / "bad.jsonl").write_text((tmp_path / "learn.jsonl").read_text() + '{"question": "Why?"}')
    assert "bad.jsonl, line 16" in run("sampler", "bad.jsonl")
    assert "missing.pdf does not exist" in run("sampler", "missing.pdf")
    assert "whose parts are" in run("reader", *questions, "--only", "everything")
    assert "is in both the training and the test data" in run("sampler", "learn.jsonl", "--test", "learn.jsonl")
    assert "is not empty" in run("sampler", *questions, "--out", tmp_path)
    assert "Nothing can be held out" in run("sampler", "held.jsonl")  # and the failed runs are not in the way
    with pytest.raises(RagError, match="holds no result"):
        Models(Settings(tuned=tmp_path / "tuned"))


def test_the_sampler_from_bare_pdfs_loads_into_the_app(run, stocked, tmp_path):
    report = run("sampler", REPORT, PAPER, SLIDES, "--charts", 0)
    out = tmp_path / "tuned/sampler"
    assert report["parts"] == ["clip_text", "embedder", "reader"]
    assert all("answer F1" in figures for figures in report["findings"]["tables"]["held out"].values())
    assert {path.name for path in out.iterdir()} == {"parts", "plot.png", "questions.jsonl", "report.json", "report.md"}
    made = read_cases(out / "questions.jsonl")
    assert {case.kind for case in made} == {"text", "table", "figure"} and {case.tags for case in made} == {
        ("model-labelled",)
    }
    with Library(stocked.path, Settings(tuned=out.parent)) as library:
        assert library.chat(stocked.add(REPORT)).ask(FOUNDED.question).short == "1968"
        tuned, untuned = (one.models.embedder().embed(["a pier"])[0] for one in (library, stocked))
        assert 0.9 < tuned @ untuned < 1 - 1e-6


def test_the_reader_and_the_verifier_load_together(run, questions, stocked, tmp_path):
    parts = ("--only", "modality", "--only", "rewriter")
    reader = run("reader", *questions, *parts, "--charts", 0)
    verifier = run("verifier", *questions)
    assert reader["parts"] == ["modality-mix", "rewriter"] and "verifier" in verifier["parts"]
    for report, measure in ((reader, "modality right"), (verifier, "stated wrong")):
        [table] = report["findings"]["tables"].values()
        assert measure in table["before"] and measure in table["after"]
    with Library(stocked.path, Settings(tuned=tmp_path / "tuned")) as library:
        assert len(library.models.scorer("modality-mix").names) > 1
        assert library.models.name_of("verifier").startswith(str(tmp_path))
        chat = library.chat(stocked.add(REPORT))
        assert [chat.ask(case.question).short for case in (FOUNDED, *TALK[:2])] == ["1968", "13.4", "11.8"]


def test_adversarial_tuning_resumes_and_reaches_the_playground(run, questions, stocked, tmp_path, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(adversarial, "plain_losses", killed)
        run("adversarial", *questions)
    assert "unfinished run with other options" in run("adversarial", *questions, "--seed", 1)
    report = run("adversarial", *questions)
    held, rewards = report["findings"]["tables"].values()
    assert list(held) == ["untuned", "initial tuning"] + [
        f"{how}, round {n}" for n in (1, 2) for how in ("MITO", "plain tuning")
    ]
    assert list(rewards) == ["untuned", "round 1", "round 2"] and "since it was resumed" in report["notes"][-1]
    with Library(stocked.path, Settings(tuned=tmp_path / "tuned")) as library:
        last = attack(library, FOUNDED.question, docs=stocked.add(REPORT), fakes=1, tuned=True).bouts[-1]
    assert (last.plain.id, last.tuned.id, last.defended_outcome) == ("plain", "tuned", "flagged")
