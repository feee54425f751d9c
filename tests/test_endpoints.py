"""What real OpenAI-compatible servers do that a naive client does not expect, from a scripted one."""

import threading
import time

import pytest

from rag import RagError, Stop
from rag.models.line import Line
from rag.read.writer import tokens_in
from tests.conftest import API_KEY
from tests.servers import chunk

WHY = "Why are recordings made during rain discarded?"


@pytest.fixture
def because(scripted):
    return (
        next(
            sentence
            for hit in scripted.library.search(WHY)
            for sentence in hit.text.replace("\n", " ").split(". ")
            if "striking" in sentence
        ).rstrip(".")
        + "."
    )


def test_a_reasoning_model_that_refuses_parameters(scripted, because):
    def reply(request):
        if "max_tokens" in request:
            return 400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        return (400, "Unsupported value: 'temperature' does not support 0.") if "temperature" in request else because

    assert because in scripted(reply).ask(WHY).text
    assert scripted.requests[-1]["max_completion_tokens"]
    asked = len(scripted.requests)
    scripted(reply).ask(WHY)
    assert len(scripted.requests) == asked + 1


@pytest.mark.parametrize("thought", [{"reasoning": "Hmm"}, {"content": "<think>Hmm"}, {}], ids=str)
def test_a_model_that_thinks_is_given_room_to(scripted, because, thought):
    def reply(request):
        return because if request["max_tokens"] > 2000 else chunk(thought) + chunk({}, "length")

    assert scripted(reply).ask(WHY).claims[0].text == because


def test_thoughts_with_only_a_closing_tag_are_not_the_answer(scripted, because):
    answer = scripted(["NOT STATED, or is it?\nThe roof is tin.\n", "</think>\n", because]).ask(WHY)
    assert answer.claims[0].text == because and "is tin" not in answer.text


@pytest.mark.parametrize("ending", [chunk({}, "length"), b""], ids=["length", "closed"])
def test_a_reply_that_was_cut_off_is_not_verified(scripted, because, ending):
    assert scripted(because).ask(WHY).status == "verified"
    answer = scripted(chunk({"content": because}) + ending).ask(WHY)
    assert answer.status == "unverified" and "cut off" in answer.notes[0]


def test_chunks_without_a_delta_are_passed_over(scripted, because):
    filters = b'data: {"choices": []}\n\ndata: {"choices": [{"index": 0, "content_filter_results": {}}]}\n\n'
    assert because in scripted([filters, because, filters]).ask(WHY).text


def test_a_failure_in_the_second_round_keeps_the_first(scripted):
    answer = scripted("Recordings made during rain are never discarded.", (429, "slow down")).ask(WHY)
    assert len(scripted.requests) == 2 and answer.status == "unverified" and "429" in answer.trace[-1].summary


@pytest.mark.parametrize(
    "refusal", [(429, "Rate limit for images reached"), (400, "The multimodal prompt is past the maximum model length")]
)
def test_only_a_refusal_of_images_turns_them_off(scripted, refusal):
    with pytest.raises(RagError):
        scripted(refusal, docs=scripted.library.documents()[1]).ask("Explain Figure 1")
    assert scripted.library.models.writer().sees_images


def test_keep_alive_comments_do_not_defeat_the_time_out(scripted):
    with pytest.raises(RagError, match="did not reply within 2 seconds"):
        scripted([b": ping\n\n", 0.5] * 12).ask(WHY)
    assert len(scripted.requests) == 1


def test_an_error_gives_the_servers_reason_without_the_key(scripted):
    with pytest.raises(RagError, match=r"“Model is loading; your key \[key\] or \[key\] is fine”"):
        scripted((503, f"Model is loading; your key {API_KEY} or {API_KEY[:3]}***{API_KEY[-4:]} is fine")).ask(WHY)


def test_a_tables_tokens_are_not_underestimated(stocked):
    table = "\n".join(f"Route {row} | 1,{row}04.5 | ({row}.3) | {row}7%" for row in range(8))
    assert tokens_in(table) >= len(stocked.models.reranker().network.tokenizer.encode(table).ids) > len(table) / 4


def test_the_writers_line_is_first_come_first_served_and_gives_each_place():
    line, served, askers = Line(), [], [Stop() for _ in range(4)]

    def join(asker):
        with line.turn(asker, Stop()):
            served.append(asker)

    threads = [threading.Thread(target=join, args=(asker,)) for asker in askers[1:]]
    with line.turn(askers[0], Stop()):
        for place, thread in enumerate(threads, 1):
            thread.start()
            while askers[place].ahead != place:
                time.sleep(0.01)
    for thread in threads:
        thread.join()
    assert served == askers[1:] and not any(asker.ahead for asker in askers)
