import json
import subprocess
import sys

import pytest

from rag import Answer, cli
from rag.evaluate.cases import Case, read_cases
from rag.evaluate.scoring import auroc, is_right, is_useful, page_recall
from tests.conftest import PAPER, REPORT
from tests.pdfs import page_with, saved


@pytest.fixture
def run(stocked, capsys, monkeypatch):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["pagewitness", *map(str, words), "--library", str(stocked.path)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        out, err = capsys.readouterr()
        return ended.value.code, json.loads(out) if "--json" in words else out, err

    return run


def test_import_and_help_load_nothing_heavy():
    script = """import sys, rag.cli
sys.argv = ["pagewitness", "--help"]
try: rag.cli.main()
finally: print(*{"torch", "onnxruntime", "chromadb", "gradio", "pymupdf"} & set(sys.modules), file=sys.stderr)"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "serve" in result.stdout and result.stderr.strip() == ""


def test_a_bad_file_does_not_stop_the_batch(run, tmp_path):
    (tmp_path / "empty.pdf").touch()
    code, added, err = run("add", tmp_path / "empty.pdf", PAPER, "--json")
    assert (code, [document["name"] for document in added], err) == (1, [PAPER.name], "Error: empty.pdf is empty.\n")


def test_a_folder_is_added_described_and_reviewed(run, tmp_path):
    (folder := tmp_path / "piers").mkdir()
    for name, length in (("north", 412), ("south", 90)):
        saved(page_with([f"The north pier is {length} metres long."]), folder / f"{name}.pdf")
    assert [document["name"] for document in run("add", folder, "--json")[1]] == ["north.pdf", "south.pdf"]
    assert "Harbour Trust" in run("describe", "north.pdf", "--source", "Harbour Trust")[1]
    code, out, _ = run("review", folder, "-q", "How long is the north pier?", "--out", tmp_path / "piers.csv")
    assert code == 0 and "[Verified] 412 metres (p. 1)" in out and "90 metres" in (tmp_path / "piers.csv").read_text()
    assert len(run("review", "--json")[1]) == 2


def test_ask_continue_check_export_and_remove(run, tmp_path):
    assert run("ask", REPORT, "What was freight in 2023?", "--json")[1]["short"] == "13.4"
    code, out, _ = run("ask", "--continue", "and in 2022?")
    assert code == 0 and "[Verified] 11.8" in out and f"{REPORT.name}, p. 3" in out
    assert [hit["doc_name"] for hit in run("search", PAPER.name, "battery", "-k", "2", "--json")[1]] == [PAPER.name] * 2
    assert run("check", "Storms cancelled 350 sailings.", "--json")[1][0]["verdict"] == "contradicted"
    assert (
        "## and in 2022?" in run("export", "--highlights", tmp_path / "marked")[1]
        and len(list(tmp_path.glob("marked/*.pdf"))) == 1
    )
    assert run("trust", PAPER.name, "--json")[1]["trusted"]
    assert run("remove", REPORT.name)[0] == 0
    assert len(run("list", "--json")[1]) == 2
    assert run("remove", REPORT.name) == (
        1,
        "",
        f"Error: There is no document with the id '{REPORT.name}' in this library.\n",
    )
    assert "goes in quotes" in run("ask", "What", "was", "it?")[2]


def test_attack(run):
    report = run("attack", REPORT, "When was the company founded?", "--kind", "orders", "--fakes", "1", "--json")[1]
    assert (report["truth"], report["bouts"][-1]["defended_outcome"]) == ("1968", "right")


def test_evaluate_reports_what_happened(run, tmp_path):
    rows = [
        {"question": "When was the company founded?", "docs": str(REPORT), "answers": [1968], "pages": [2]},
        {
            "question": "What was freight in 2023?",
            "docs": [str(REPORT)],
            "answers": ["99"],
            "pages": [1],
            "tags": ["mislabelled"],
        },
        {"question": "Who is the chief executive?", "docs": [str(REPORT)], "answers": []},
    ]
    path = tmp_path / "questions.jsonl"
    path.write_bytes(("\r\n".join(map(json.dumps, rows)) + "\r\n\r\n").encode("utf-8-sig"))
    report = run("evaluate", path, "--json")[1]
    expected = {"recall@1": 50, "answerable right": 50, "unanswerable not found": 100, "stated wrong": 33.3}
    assert expected.items() <= report["all"].items() and report["mislabelled"]["answerable right"] == 0
    path.write_text(json.dumps(rows[0]) + '\n{"question": "Why?"}')
    assert "line 2" in run("evaluate", path)[2]


def test_evaluate_takes_must_and_never_and_a_folder_of_documents(run, tmp_path):
    rows = [
        {"question": "What was freight in 2023?", "kind": "fact", "conversation": "a", "must": [["13.4"]]},
        {
            "question": "and 2022?",
            "kind": "followup",
            "standalone": "What was freight in 2022?",
            "conversation": "a",
            "must": [[11.8]],
        },
        {"question": "When was the company founded?", "kind": "fact", "must": [[1968]], "never": [1968]},
        {"question": "Who is the chief executive?", "kind": "fact", "must": [["Vane"]]},
        {"question": "What was revenue in 2015?", "kind": "absent", "must": []},
    ]
    path = tmp_path / "questions.jsonl"
    path.write_text("\n".join(json.dumps(row | {"doc": REPORT.name}) for row in rows))
    assert "does not exist" in run("evaluate", path)[2]
    report = run("evaluate", path, "--documents", REPORT.parent, "--json")[1]
    expected = {"useful": 50, "wrongly not found": 25, "unanswerable not found": 100, "needed words in evidence": 75}
    assert expected.items() <= report["all"].items()
    assert (report["fact"]["useful"], report["followup"]["useful"]) == (33.3, 100)
    follow_up = read_cases(path, documents=REPORT.parent)[1]
    assert (follow_up.whole, follow_up.docs, follow_up.kind) == ("What was freight in 2022?", (str(REPORT),), None)


PADDING = "and so on " * 20


@pytest.mark.parametrize(
    ("short", "text", "status", "kind", "must", "never", "useful"),
    [
        (None, "It takes FIVE days. [1]", "verified", "fact", [["5", "five"]], [], True),
        (None, "It takes 4.5 or 5,000 days. [5]", "verified", "fact", [["5"]], [], False),
        ("6", "It takes 6 days, not 5.", "verified", "fact", [["5"]], [], False),
        (None, f"{PADDING} 5 days.", "unverified", "fact", [["5"]], [], False),
        (None, f"{PADDING} 5 days.", "unverified", "explain", [["5"]], [], True),
        (None, f"5 days {PADDING * 3}", "unverified", "explain", [["5"]], [], False),
        (None, f"5 days {PADDING * 3}", "unverified", "overview", [["5"]], [], True),
        (None, "Rope and chain.", "verified", "list", [["rope"], ["chain"]], [], True),
        (None, "Rope.", "verified", "list", [["rope"], ["chain"]], [], False),
        (None, "Either 5 or 6 days.", "verified", "fact", [["5"]], ["6"], False),
        ("5", "It takes 5 days, and once took 6.", "verified", "fact", [["5"]], ["6"], True),
        ("No", "Dogs are not carried.", "verified", "yesno", [["no"]], [], True),
        ("Yes", "There is no charge.", "verified", "yesno", [["no"]], [], False),
        (None, "The closest passage does not mention rope.", "not_found", "fact", [["rope"]], [], False),
        (None, "The documents do not seem to say.", "not_found", "absent", [], [], True),
        ("5", "It takes 5 days.", "unverified", "absent", [], [], False),
        (None, "Which period do you mean?", "clarify", "fact", [["clarify", "5"]], [], True),
        ("5", "It takes 5 days.", "conflict", "fact", [["5"]], ["conflict"], False),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_is_useful(short, text, status, kind, must, never, useful):
    case = Case("?", (), (), tags=(kind,), must=must, never=never)
    assert is_useful(Answer("?", "?", text, status, short), case) == useful


@pytest.mark.parametrize(
    ("short", "gold", "right"),
    [
        ("-12.6", -12.6, True),
        ("12.6", -12.6, False),
        ("22.3%", 22.22, True),
        ("101", 100, False),
        ("$1,496.5", "1496.5", True),
        ("Asia, Europe", ["Europe", "Asia"], True),
        ("Asia", ["Europe", "Asia"], False),
        ("the Amazon jungle", "Amazon", True),
        ("9 million tonnes", "8 million tonnes", False),
        (None, "x", False),
    ],
)
def test_scoring(short, gold, right):
    assert is_right(short, [gold]) == right


def test_recall_counts_distinct_pages_and_auroc_counts_ties_as_half():
    assert [page_recall([4, 4, 4, 2, 9], [2, 7], k) for k in (1, 2)] == [0, 0.5]
    assert auroc([0.9, 0.5, 0.5, 0.1], [True, True, False, False]) == 0.875
