"""Ten visitors asking while one uploads, against a server that this starts on loopback."""

import hashlib
import json
import sys
import tempfile
import time
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

import httpx
import psutil
import typer

from benchmarks.speed import excerpt, peak_memory
from rag.pdf.compose import typeset
from tests.servers import free_port, running

VISITORS = 10


class Visitor:
    """Speaks to the app as its page does."""

    def __init__(self, url: str) -> None:
        self._http, self._session = httpx.Client(base_url=url, timeout=600), uuid.uuid4().hex
        self._http.get("/")
        config = self._http.get("/config").json()
        self._link = next(one["id"] for one in config["components"] if one["props"].get("elem_id") == "masthead")
        opening = next(event["id"] for event in config["dependencies"] if event["targets"][0][1] == "open_page")
        body = {"data": [], "fn_index": opening, "session_hash": self._session}
        [masthead] = self._http.post("/gradio_api/run/predict", json=body).json()["data"]
        self._page = masthead.partition('data-page="')[2].partition('"')[0]

    def _call(self, name: str, **data: object) -> dict[str, object]:
        body = {"component_id": self._link, "fn_name": name, "session_hash": self._session}
        reply = self._http.post(
            "/gradio_api/component_server", json=body | {"data": data | {"page": self._page}}
        ).json()
        if "error" in reply or "forgotten" in reply:
            raise RuntimeError(f"{data} failed: {reply}")
        return reply

    def click(self, **data: object) -> str:
        """Everything that the server drew in reply."""
        self._call("act", **data)
        replies = [self._call("updates")]
        while replies[-1]["more"]:
            replies.append(self._call("updates"))
        return json.dumps(replies)

    def add(self, pdf: bytes) -> None:
        [path] = self._http.post("/gradio_api/upload", files={"files": (f"{uuid.uuid4().hex}.pdf", pdf)}).json()
        self.click(action="add", text="mine.pdf", upload=path)
        self.doc_id = hashlib.sha256(pdf).hexdigest()[:16]


def main(sources: list[Path], questions: int = 500) -> None:
    with tempfile.TemporaryDirectory() as folder:
        big, port = excerpt(sources, 500, Path(folder, "big.pdf")).read_bytes(), free_port()
        settings = {
            "SPACE_ID": "example/load",
            "PAGEWITNESS_LIBRARY": f"{folder}/library",
            "GRADIO_SERVER_PORT": str(port),
        }
        started = time.perf_counter()
        with running([sys.executable, "app.py"], port, Path(folder, "log"), **settings) as url:
            urllib.request.urlopen(url).read()
            print(f"page served {time.perf_counter() - started:.1f} s after the start")
            [server] = psutil.Process().children()
            visitors = [Visitor(url) for _ in range(VISITORS + 1)]
            for number, visitor in enumerate(visitors[:VISITORS]):
                visitor.add(typeset(f"<p>The north pier is {7100 + number} metres long. It was finished in 1931.</p>"))

            def converse(number: int) -> list[float]:
                times = []
                for turn in range(questions // VISITORS):
                    if turn % 10 == 0:
                        visitors[number].click(action="open_conversation")
                    began = time.perf_counter()
                    reply = visitors[number].click(
                        action="ask", text="How long is the north pier?", docs=visitors[number].doc_id
                    )
                    times.append(time.perf_counter() - began)
                    assert [other for other in range(VISITORS) if f"{7100 + other} metres" in reply] == [number], reply
                return times

            with peak_memory(server) as readings, ThreadPoolExecutor(VISITORS + 1) as threads:
                uploading = threads.submit(visitors[-1].add, big)
                times = [seconds for own in threads.map(converse, range(VISITORS)) for seconds in own]
                uploading.result()
        fifths = [
            round(median(readings[len(readings) * part // 5 : len(readings) * (part + 1) // 5])) for part in range(5)
        ]
        print(
            f"{len(times)} answers, none crossed; median {median(times):.1f} s, 95th "
            f"percentile {quantiles(times, n=20)[-1]:.1f} s"
        )
        print(
            f"peak {max(readings):.0f} MB; by fifths of the "
            f"run {fifths}; {Path(folder, 'log').read_text().count('Traceback')} tracebacks"
        )


if __name__ == "__main__":
    typer.run(main)
