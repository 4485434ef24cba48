"""An OpenAI-compatible server on loopback, with the Batch API."""

import json
import math
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text="", tops=None, **message):
    """`tops` maps tokens to their chances, for the reply's one token."""
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": text, **message},
        "text": text,
    }
    likely = [
        {"token": token, "logprob": math.log(chance)} for token, chance in (tops or {}).items()
    ]
    choice["logprobs"] = {"content": [{**likely[0], "top_logprobs": likely}]} if tops else None
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return 200, {
        "id": "x",
        "object": "chat.completion",
        "created": 0,
        "model": "served-1",
        "choices": [choice],
        "usage": usage,
    }


def refusal(status, message, **details):
    return status, {"error": {"message": message, **details}}


def prompt_of(body):
    return body["messages"][-1]["content"] if "messages" in body else body["prompt"]


def fair(body):
    """Answers a prompt, or as a built-in judge prefers the answer that has "good" in it."""
    if not (
        slots := re.search(
            r"=== answer A \w+ ===(.*)=== answer B \w+ ===(.*)", prompt_of(body), re.DOTALL
        )
    ):
        return completion(f" {body['model']} answers {prompt_of(body)} ")
    winner, loser = "AB" if "good" in slots[1] else "BA"
    return (
        completion(winner, {winner: 0.8, loser: 0.2})
        if body.get("logprobs")
        else completion(f"It is better.\nVerdict: {winner}")
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *details):
        pass

    def do_GET(self):
        self._reply(*self.server.get(self.path))

    def do_POST(self):
        self._reply(
            *self.server.post(
                self.path, self.headers, self.rfile.read(int(self.headers["content-length"]))
            )
        )

    def _reply(self, status, data, headers=()):
        payload = data.encode() if isinstance(data, str) else json.dumps(data).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {
                "content-type": "application/json",
                "content-length": len(payload),
                **dict(headers),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(payload)


class Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, respond=fair, delay=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.delay = respond, delay
        self.bodies, self.headers, self.paths = [], [], []
        self.files, self.batches, self.lose_receipt = {}, [], False
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed in mid-request on purpose."""

    def post(self, path, headers, raw):
        if path == "/v1/files":
            self.files[name := f"file-{len(self.files)}"] = "\n".join(
                re.findall(r'\{"custom_id".*\}', raw.decode())
            )
            return 200, {"id": name}
        body = json.loads(raw)
        if path == "/v1/batches":
            self.batches.append(
                {"id": f"batch-{len(self.batches)}", "status": "in_progress", **body}
            )
            return refusal(502, "Bad gateway") if self.lose_receipt else (200, self.batches[-1])
        self.bodies.append(body)
        self.headers.append(headers)
        self.paths.append(path)
        time.sleep(self.delay)
        return self.respond(body)

    def get(self, path):
        self.paths.append(path)
        if path.startswith("/v1/batches?"):
            return 200, {"data": [] if "after=" in path else self.batches, "has_more": False}
        if path.startswith("/v1/batches/"):
            return 200, self.batches[int(path.rpartition("-")[2])]
        name = path.removeprefix("/v1/files/").removesuffix("/content")
        return (200, self.files[name]) if name in self.files else refusal(404, "Not found")

    def finish(self, batch, status="completed", leave_out=0):
        """Answer a batch's rows, last first."""
        rows = [json.loads(line) for line in self.files[batch["input_file_id"]].split("\n")][
            leave_out:
        ][::-1]
        results = [
            {
                "custom_id": row["custom_id"],
                "response": {"status_code": 200, "body": self.respond(row["body"])[1]},
            }
            for row in rows
        ]
        self.files[name := f"file-{len(self.files)}"] = "\n".join(map(json.dumps, results))
        batch |= {"status": status, "output_file_id": name}
