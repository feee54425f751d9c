import pytest

from rag.answer.followups import filled_in, is_faithful
from rag.records import Answer, Cell

FOUNDED = "When was the company founded?"


def history(*questions):
    return [Answer(question, question, "", "verified") for question in questions]


def cells(rows, columns):
    return [
        Cell("1", (0, 0, 1, 1), row, column, row_header, column_header)
        for row, row_header in enumerate(rows, 1)
        for column, column_header in enumerate(columns, 1)
    ]


@pytest.mark.parametrize(
    ("before", "turn", "expected"),
    [
        ("What was profit in 2020?", "and in 2018?", "What was profit in 2018?"),
        ("What was profit in 2020?", "And the year before?", "What was profit in 2019?"),
        ("What was profit in 2020?", "And the year after?", "What was profit in 2021?"),
        ("What was profit?", "2019", "What was profit in 2019?"),
        ("2019年的收入是多少？", "那2018年呢？", "2018年的收入是多少？"),
        ("What was fuel for Northern in 2020?", "what about freight?", "What was freight for Northern in 2020?"),
        ("What was fuel for Northern in 2020?", "what about coastal?", "What was fuel for coastal in 2020?"),
    ],
)
def test_a_year_a_row_or_a_column_is_swapped(before, turn, expected):
    table = cells(["Fuel", "Freight"], ["Northern", "Coastal"])
    assert filled_in(turn, history(before), table).question == expected


@pytest.mark.parametrize(
    "turn",
    ["Who chairs the board?", "lifeboat crew size", "When did Acme sell its fleet?", "Why did it fall in 2019?"],
)
def test_any_other_turn_is_not_filled_in(turn):
    assert filled_in(turn, history("What was fuel in 2020?"), cells(["Fuel", "Freight"], ["2020", "2019"])) is None


def test_the_change_between_two_figures_comes_from_their_table(stocked):
    chat = stocked.chat()
    turns = "What was freight in 2023?", "And the year before?", "what was the change between the two years?"
    first, second, change = map(chat.ask, turns)
    assert [first.short, second.short, change.short] == ["13.4", "11.8", "1.6"]
    assert {(place.doc_id, place.frame) for place in change.citations} == {
        (first.citations[0].doc_id, first.citations[0].frame)
    }


@pytest.mark.parametrize(
    ("rewrite", "faithful"),
    [
        ("Did Olsen charge 5 pounds a day?", True),
        ("Did Olsen charge 6 pounds a day?", False),
        ("Did Olsen charge pounds a day?", False),
        ("Did Olsen charge 5 pounds a day for 30 days?", False),
        ("Did the famous Danish engineer Hansen charge 5 pounds a day?", False),
        ("", False),
    ],
)
def test_a_rewrite_must_keep_to_what_was_said(rewrite, faithful):
    before = [Answer("", "Who built the pier?", "Olsen built it.", "verified", "Olsen")]
    assert is_faithful(rewrite, "Did they charge 5 pounds a day?", before) == faithful


def test_the_writer_resolves_a_pronoun(scripted):
    chat = scripted("How many vessels does the company run?", "The company runs **nine** vessels.")
    chat.ask(FOUNDED)
    answer = chat.ask("How many vessels does it run?")
    assert (answer.understood, answer.short) == ("How many vessels does the company run?", "nine")


@pytest.mark.parametrize(
    "rewrite", ["Which bee species makes sweeter honey?", "When was the company founded?", "NOT STATED"]
)
def test_an_unfaithful_rewrite_is_ignored(scripted, rewrite):
    chat = scripted(rewrite, "NOT STATED")
    chat.ask(FOUNDED)
    answer = chat.ask("Who is the chief executive?")
    assert (answer.understood, answer.status) == ("Who is the chief executive?", "not_found")


def test_a_label_does_not_replace_most_of_a_sentence():
    table = cells(["Bacon", "Poultry"], ["Fridge", "Freezer"])
    assert filled_in("what about bacon", history("how long does raw chicken keep in the fridge"), table) is None


@pytest.mark.parametrize(
    ("rewrite", "faithful"),
    [("How long is the Marsh route?", True), ("How long is the Marsh route for the Tern?", False)],
)
def test_a_rewrite_may_name_the_first_one_but_nothing_from_the_prompts_examples(rewrite, faithful):
    before = [Answer("", "Which routes are there?", "Marsh and Skerry.", "verified")]
    assert is_faithful(rewrite, "how long is the first one", before) == faithful


def test_when_a_rewrite_is_refused_the_writer_sees_the_last_turn(scripted):
    chat = scripted("Which bee species makes sweeter honey?", "NOT STATED")
    chat.ask(FOUNDED)
    chat.ask("who was its chairman at the time")
    assert f"Earlier question: {FOUNDED}" in str(scripted.requests[1]["messages"][-1])
