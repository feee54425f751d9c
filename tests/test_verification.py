import json
from dataclasses import replace

import pymupdf
import pytest

from rag import RagError, Step, Stop, Stopped, to_markdown
from rag.records import Answer, Candidate, Evidence, Question
from rag.retrieve.query import parse_query
from rag.verify.checks import conciseness_check
from rag.verify.conditions import missing_numbers
from rag.verify.verifier import Verifier

SENTENCE = "In 1931 the engineer Ada Vane finished the north pier, which is 412 metres long."
QUESTION = "How long is the north pier?"


@pytest.fixture
def judge(library, add_html):
    doc = add_html(f"<p>{SENTENCE}</p>")

    def failed_checks(question=QUESTION, relevance=8.0, **changes):
        place = Evidence(doc.id, 1, (0, 0, 1, 1), "text", SENTENCE, 0.0, signals={"reranker": relevance})
        sound = Candidate("412 metres", SENTENCE, (place,), "span", 0, -0.3, -0.02, {"margin": 12, "span": 1}, SENTENCE)
        candidate = replace(sound, **changes)
        verifier = Verifier(parse_query(question), library.retriever.view(None, True).scope, library.models)
        return {check.name for check in verifier.judge(candidate, [candidate]).failures}

    return failed_checks


def test_each_check_can_fail(judge):
    assert judge() == set()
    assert "references" in judge("How much did the lifeboat cost?", relevance=-9)
    assert "correctness" in judge(extraction=-4, signals={"margin": -9, "span": 0.3})
    assert "citation accuracy" in judge(short="512 metres") & judge(short="412 kilometres") & judge(short="Tom Reed")
    assert "conciseness" in judge(short="the north pier") & judge(short=SENTENCE * 4)
    for condition in (
        "How long was the north pier in 1950?",
        "How long is the pier at Alderhythe?",
        "Which pier is not 412 metres long?",
    ):
        assert "truthfulness" in judge(condition)


def test_a_calculation_is_worked_out_again_from_its_citation(judge):
    calculation = {"reader": "difference", "method": "cells", "signals": {"calculated": 1.0}}
    assert "citation accuracy" not in judge(
        short="1,519", working="1,931 − 412 = 1,519", operands=("1,931", "412"), **calculation
    )
    assert "citation accuracy" in judge(
        short="1,419", working="1,931 − 512 = 1,419", operands=("1,931", "512"), **calculation
    )


def test_a_vision_models_number_that_is_not_printed_is_never_verified(judge):
    assert "citation accuracy" in judge(
        short="415", reader="vision", method="vision", extraction=0.0, signals={"confirmed": 0.0}
    )


@pytest.mark.parametrize(
    ("claim", "evidence", "found"),
    [
        ("$1.2bn", "revenue of $1,187 million", True),
        ("48.2 million", "Total: 48.2", True),
        ("3 ships", "three ships", True),
        ("16%", "15.96%", True),
        ("15.96%", "16%", False),
        ("$5 billion", "$5 million", False),
        ("€5", "$5", False),
        ("12 kg", "12 tonnes", False),
        ("12%", "$12", False),
        ("1932", "in 1931", False),
        ("2 km", "2,000 metres", True),
        ("12 months", "12 weeks", False),
        ("420,000 cells", "4.2 × 10⁵ cells", True),
        ("4.2 million", "4.2 × 10⁵", False),
    ],
)
def test_numbers_and_units(claim, evidence, found):
    assert (not missing_numbers(claim, evidence)) == found


@pytest.mark.parametrize(
    "question",
    ["Who is the chief executive?", "What was revenue in 2015?", "How many passengers does the Kittiwake carry?"],
)
def test_what_the_documents_do_not_say(stocked, question):
    answer = stocked.chat().ask(question)
    assert (answer.status, answer.short, answer.citations) == ("not_found", None, ()) and answer.nearest
    searches = [step.summary for step in answer.trace if step.name == "revise"]
    assert len(set(searches)) == len(searches) and answer.trace[-1].round <= 3


def test_steps_stream_and_stop_keeps_nothing(stocked):
    *steps, answer = stocked.chat().stream("When was the company founded?")
    assert [step.name for step in steps] == ["understand", "retrieve", "read", "verify"] and tuple(
        steps
    ) == answer.trace
    assert {check.name for check in steps[-1].checks} == {
        "references",
        "correctness",
        "citation accuracy",
        "truthfulness",
        "bias",
        "conciseness",
    }
    stop, chat = Stop(), stocked.chat()
    events = chat.stream("When was the company founded?", stop)
    assert isinstance(next(events), Step)
    stop.set()
    with pytest.raises(Stopped):
        list(events)
    assert chat.answers == []


def test_claims_are_marked_one_by_one(stocked):
    expected = {
        "The company was founded in 1968.": "supported",
        "Storms cancelled 350 sailings.": "contradicted",
        "Freight brought in 13.4 million in 2023.": "supported",
        "Wages were 30.5 million in 2022.": "contradicted",
        "Fuel fell by 16% from 2022 to 2023.": "supported",
        "Fuel rose from 2022 to 2023.": "contradicted",
        "Freight was 9.9 million in 2015.": "not_found",
        "The chairman collects antique clocks.": "not_found",
        "Recordings made during rain are never discarded.": "contradicted",
        "Fuel cost 9.4 million in 2023.": "contradicted",
        "Fuel cost 9.4 million in 2022.": "supported",
        "The Guillemot carries 32 passengers and 240 cars.": "contradicted",
        "The Guillemot recharges in eight hours.": "contradicted",
        "The company carried almost 3 million passengers in 2023.": "supported",
        "The company did not repurchase any shares.": "not_found",
    }
    claims = stocked.check("\n".join(f"- {claim}" for claim in expected))
    assert {claim.text: claim.verdict for claim in claims} == expected
    assert "212 sailings" in claims[1].evidence.text and claims[2].evidence.kind == "table"


def test_weights_fail_loudly_when_their_features_change(library):
    for name in ("claims", "verdict-text", "verdict-cells", "verdict-written"):
        scorer = library.models.scorer(name)
        row = dict.fromkeys(scorer.names, 0.0)
        assert 0 < scorer.calibrated(row) < 1
        for changed in (row | {"new": 1.0}, dict(list(row.items())[1:])):
            with pytest.raises(RagError, match="does not match"):
                scorer.calibrated(changed)


def test_exports(stocked):
    chat = stocked.chat()
    answer = chat.ask("When was the company founded?")
    assert json.loads(answer.to_json())["citations"][0]["page"] == 2
    assert "ferry-annual-report.pdf, p. 2" in to_markdown(chat.answers)
    page = pymupdf.open(stream=stocked.highlighted_pdf(answer.citations[0].doc_id, chat.answers))[1]
    [annotation] = page.annots()
    assert annotation.type[1] == "Highlight" and "founded in 1968" in page.get_textbox(annotation.rect)


def test_markdown_from_a_document_stays_text():
    from markdown_it import MarkdownIt

    hostile = "![x](http://example.invalid/a.png) <img src=x> [a](b)\n# head\n- item\n`code` *b*"
    rendered = MarkdownIt().render(to_markdown([Answer(hostile, hostile, hostile, "unverified", hostile)]))
    assert not any(tag in rendered for tag in ("<img", "<a ", "<h1", "<li", "<code", "<em"))


@pytest.mark.parametrize(
    ("question", "answer", "passes"),
    [
        ("Which clustering algorithm is used?", "Clustering Algorithm", False),
        ("Which is longer, the pier or the quay?", "the quay", True),
        ("Of the pier and the quay, which is longer?", "the quay", True),
    ],
)
def test_only_a_choice_can_be_answered_in_the_questions_own_words(question, answer, passes):
    assert conciseness_check(answer, question, 30).passed == passes


def test_stop_ends_a_claim_check(stocked):
    stop = Stop()
    stop.set()
    with pytest.raises(Stopped):
        list(stocked.chat().work_on(Question("The company was founded in 1968.", is_claim=True), stop))
