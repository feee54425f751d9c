"""An accuracy floor: sloppy questions on the samples, with a small real writer."""

from rag import Library, Settings
from rag.evaluate.cases import Case
from rag.evaluate.scoring import is_useful
from tests.conftest import PAPER, REPORT, SLIDES, SMALL_WRITER

FLOOR = 6


def case(pdf, question, kind, *must):
    return Case(question, (str(pdf),), (), tags=(kind,), must=tuple(tuple(group.split("|")) for group in must))


CASES = [
    case(REPORT, "how many ppl work there", "fact", "614"),
    case(REPORT, "when's the new boat coming", "fact", "2025"),
    case(REPORT, "how come they spent less on fuel", "explain", "electric"),
    case(REPORT, "biggest risks?", "list", "grid", "engineers", "storms"),
    case(REPORT, "whats the wifi password", "absent"),
    case(PAPER, "how much does one cost to make", "fact", "23"),
    case(PAPER, "why do they throw away the rainy recordigns", "explain", "drops|mask"),
    case(PAPER, "whats this paper about", "overview", "swarm|swarms", "sound|microphone|listener"),
    case(SLIDES, "how big is the farm", "fact", "850"),
    case(SLIDES, "when can schools come", "fact", "april"),
]


def test_most_everyday_questions_get_a_useful_answer(stocked):
    with Library(stocked.path, Settings(light=False, chat_model=SMALL_WRITER)) as library:
        answers = [(one, library.chat(library.add(one.docs[0])).ask(one.question)) for one in CASES]
    missed = {one.question: answer.text for one, answer in answers if not is_useful(answer, one)}
    assert len(CASES) - len(missed) >= FLOOR, missed
