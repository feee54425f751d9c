"""What form of reply everyday questions are taken to call for."""

from rag.answer.followups import Understood
from rag.answer.plan import is_greeting, make_plan

MANUAL = """<h1>Tern Notebook</h1>
<h3>Files</h3><p>To delete files, select them and press the Delete key.</p>
<h3>Warranty</h3><p>The warranty covers faults in the battery, the screen and the charger for two years.</p>"""


def forms_of(questions, library):
    view = library.retriever.view(None, True)
    return {
        question: make_plan(question, Understood(question), [], library.retriever, view).form for question in questions
    }


def test_everyday_questions(library, add_html):
    add_html(MANUAL)
    expected = {
        "How do I delete files?": "steps",
        "how to reset the battery": "steps",
        "what is this brochure for": "overview",
        "summarise this pls": "overview",
        "how did the tern notebook do overall": "overview",
        "when was this decided": "value",
        "can i take the battery out": "yes or no",
        "Is the screen covered?": "yes or no",
        "why does the screen flicker": "explanation",
        "how long is the warranty": "value",
        "who makes the charger": "value",
        "list the ports": "list",
        "how many pages is this": "length",
        "who wrote this": "authors",
        "show me the wiring diagram": "picture",
    }
    assert forms_of(expected, library) == expected


def test_a_question_that_offers_a_value_asks_for_a_yes_or_a_no(library, add_html):
    add_html(MANUAL)
    expected = dict.fromkeys(["Was the company founded in 1968?", "Is the north pier 412 metres long?"], "yes or no")
    assert forms_of(expected, library) == expected


def test_a_question_about_a_part_is_not_about_the_whole(library, add_html):
    add_html(MANUAL)
    asked = [
        "What does the warranty cover?",
        "summarise page 1",
        "and the second one?",
        "how many pages can the printer tray hold",
        "what is the job title of the head of support",
    ]
    whole = ("overview", "length", "title")
    assert {question: form for question, form in forms_of(asked, library).items() if form in whole} == {}


def test_a_greeting_with_a_question_in_it_is_a_question(library):
    assert [is_greeting(turn, library.models) for turn in ("hi there", "hi, how long is the warranty")] == [True, False]
