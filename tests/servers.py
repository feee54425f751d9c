"""Servers that the tests start on loopback."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

APP = Path(__file__).parent.parent / "app.py"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, port, log, **environment):
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, env=os.environ | environment, stdout=output, stderr=output, stdin=subprocess.DEVNULL
        )
    try:
        deadline = time.monotonic() + 240
        while True:
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()


def serving(folder, *options, **environment):
    """The app, with its library and log in `folder`."""
    port = free_port()
    folder.mkdir(exist_ok=True)
    settings = {
        "PAGEWITNESS_LIBRARY": str(folder / "library"),
        "GRADIO_SERVER_PORT": str(port),
        "GRADIO_SERVER_NAME": "127.0.0.1",
    }
    command = [sys.executable, "-m", "rag.cli", "serve", *options] if options else [sys.executable, APP]
    return running(command, port, folder / "log", **settings | environment)


def chroma_server(folder):
    port = free_port()
    command = [Path(sys.executable).with_name("chroma"), "run", "--path", folder / "data", "--host", "127.0.0.1"]
    return running([*command, "--port", str(port)], port, folder / "log")


def chunk(delta, ending=None):
    return f"data: {json.dumps({'choices': [{'delta': delta, 'finish_reason': ending}]})}\n\n".encode()


@contextmanager
def scripted_endpoint():
    """Its address, its requests, and the replies to give in turn.

    A reply is text, (status, message), raw bytes, a delay, or a list of such pieces and of Events to wait for;
    or a function that makes one of these from the request.
    """
    replies, requests = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(b'{"data": [{"id": "scripted"}]}')

        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            reply = replies.pop(0) if len(replies) > 1 else replies[0]
            reply = reply(requests[-1]) if callable(reply) else reply
            if isinstance(reply, float):
                return time.sleep(reply)
            if isinstance(reply, tuple):
                return self.begin(reply[0], json.dumps({"error": {"message": reply[1]}}).encode())
            if isinstance(reply, bytes):
                return self.begin(200, reply)
            self.begin(200, b"")
            for piece in [reply] if isinstance(reply, str) else reply:
                if isinstance(piece, threading.Event):
                    piece.wait(240)
                elif isinstance(piece, float):
                    time.sleep(piece)
                else:
                    self.wfile.write(piece if isinstance(piece, bytes) else chunk({"content": piece}))
            self.wfile.write(chunk({}, "stop") + b"data: [DONE]\n\n")

        def begin(self, status, body):
            self.send_response(status)
            self.send_header("content-type", "text/event-stream" if status == 200 else "application/json")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/v1", replies, requests
    server.shutdown()
