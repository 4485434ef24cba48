"""Have the real tracing SDKs trace two applications, and write what each would export.

    python tests/sdks/write_traces.py FOLDER

`make traces` runs this in an environment that has the SDKs, and then tests the files. The model
is a server on loopback, and so is every address that an SDK is given. Each SDK patches the `openai`
package, so each runs in a process of its own.
"""

import json
import lzma
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

QUESTION = "Where are orders 7 and 8?"
ANSWER = "Both have shipped."
TOOLS = [{"type": "function", "function": {"name": "track", "parameters": {"type": "object"}}}]
POSTED_RUNS = {}
"""What LangSmith's client has sent, by the run's id."""


def model_reply(messages):
    """Play the part that the system prompt gives."""
    part = messages[0]["content"]
    results = sum(message["role"] == "tool" for message in messages)

    def call(name, **arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call_id = f"call_{name}_{len(json.dumps(messages))}"
        return {"tool_calls": [{"id": call_id, "type": "function", "function": function}]}

    if part == "Plan the work.":
        return {"content": "Ask the courier about each order."}
    if part == "Lead the work." and results < 2:
        return call("ask_courier", request=f"Find order {7 + results}.")
    if part == "You are the courier.":
        order = int(messages[1]["content"][-2])
        return {"content": f"Order {order} left."} if results else call("track", order=order)
    if part == "Be brief." and not results:
        return call("track", order=7)
    return {"content": ANSWER}


class Server(BaseHTTPRequestHandler):
    """The model, and LangSmith's service."""

    def do_GET(self):
        self.send({})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "/runs" in self.path:
            run = POSTED_RUNS.setdefault(body["id"], {})
            run.update({key: value for key, value in body.items() if value is not None})
            run.get("extra", {}).pop("runtime", None)
            self.send({})
            return
        message = {"role": "assistant", "content": None, **model_reply(body["messages"])}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        usage = {"prompt_tokens": 100, "completion_tokens": 1, "total_tokens": 101}
        reply = {"id": f"chatcmpl-{len(json.dumps(body))}", "object": "chat.completion"}
        self.send({**reply, "created": 1, "model": "tracer", "choices": [choice], "usage": usage})

    do_PATCH = do_POST

    def send(self, value):
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def chat(client):
    """A plain application: one tool, and the `openai` client."""
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": QUESTION}]
    while True:
        reply = client.chat.completions.create(model="tracer", messages=messages, tools=TOOLS)
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content
        result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "left"}
        messages += [message.model_dump(exclude_none=True), result]


def agent(callbacks=()):
    """A LangGraph application: retrieval, a planner, and an agent that calls another twice."""
    from typing import TypedDict

    from langchain.agents import create_agent
    from langchain_core.documents import Document
    from langchain_core.output_parsers import StrOutputParser
    from langchain_core.prompts import ChatPromptTemplate
    from langchain_core.retrievers import BaseRetriever
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        question: str
        policy: str
        plan: str
        answer: str

    class Policies(BaseRetriever):
        def _get_relevant_documents(self, query):
            return [Document("Orders ship in two days.", metadata={"source": "shipping.md"})]

    def track(order: int) -> str:
        """Track an order."""
        return f"{order}: left the depot"

    def ask_courier(request: str) -> str:
        """Ask the courier."""
        return courier.invoke({"messages": [("user", request)]})["messages"][-1].content

    def retrieve(state):
        return {"policy": Policies().invoke(state["question"])[0].page_content}

    def plan(state):
        turns = [("system", "Plan the work."), ("user", "Policy: {policy}\n\n{question}")]
        return {"plan": (ChatPromptTemplate(turns) | model | StrOutputParser()).invoke(state)}

    def work(state):
        messages = lead.invoke({"messages": [("user", state["question"])]})["messages"]
        return {"answer": messages[-1].content}

    model = ChatOpenAI(model="tracer")
    courier = create_agent(model, [track], system_prompt="You are the courier.", name="courier")
    lead = create_agent(model, [ask_courier], system_prompt="Lead the work.", name="lead")
    graph = StateGraph(State).add_sequence([retrieve, plan, work]).add_edge(START, "retrieve")
    config = {"callbacks": list(callbacks), "metadata": {"thread_id": "s1", "plan_tier": "gold"}}
    graph.compile().invoke({"question": QUESTION}, config)


def file_provider(path):
    from opentelemetry.exporter.otlp.json.file import FileSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(FileSpanExporter(path)))
    return provider


def otel(path):
    os.environ.setdefault("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "span_only")
    os.environ.setdefault("OTEL_SEMCONV_STABILITY_OPT_IN", "gen_ai_latest_experimental")
    from openai import OpenAI
    from opentelemetry.exporter.otlp.json.file._log_exporter import FileLogExporter
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import SimpleLogRecordProcessor

    provider = file_provider(path / "spans.jsonl")
    logs = LoggerProvider()
    if not os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"]:
        exporter = FileLogExporter(path / "logs.jsonl")
        logs.add_log_record_processor(SimpleLogRecordProcessor(exporter))
    OpenAIInstrumentor().instrument(tracer_provider=provider, logger_provider=logs)
    with provider.get_tracer("app").start_as_current_span("POST /ask"):
        chat(OpenAI())


def otel_events(path):
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "true"
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = ""
    otel(path)


def openinference(path):
    from openinference.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument(tracer_provider=file_provider(path / "spans.jsonl"))
    agent()


def langfuse(path):
    from langfuse import Langfuse
    from langfuse.langchain import CallbackHandler
    from opentelemetry.exporter.otlp.json.file import FileSpanExporter

    exporter = FileSpanExporter(path / "spans.jsonl")
    client = Langfuse(public_key="pk", secret_key="sk", span_exporter=exporter)
    agent([CallbackHandler()])
    client.flush()


def langsmith(path):
    from langchain_core.tracers import LangChainTracer
    from langsmith import Client

    agent([LangChainTracer(client=Client(api_key="key", auto_batch_tracing=False))])
    (path / "runs.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in POSTED_RUNS.values()))


def mlflow(path):
    import mlflow
    from mlflow.entities import AssessmentSource

    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    mlflow.langchain.autolog()
    agent()
    mlflow.flush_trace_async_logging()
    trace_id = mlflow.get_last_active_trace_id()
    for kind, name, value in (("LLM_JUDGE", "grader", "yes"), ("HUMAN", "tester", False)):
        source = AssessmentSource(source_type=kind, source_id=name)
        mlflow.log_feedback(trace_id=trace_id, name="correct", value=value, source=source)
    (path / f"{trace_id}.json").write_text(mlflow.get_trace(trace_id).to_json())


WRITERS = (otel, otel_events, openinference, langfuse, langsmith, mlflow)


def write(name, folder):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Server)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    os.environ.update(
        OPENAI_API_KEY="key",
        OPENAI_BASE_URL=url,
        LANGSMITH_ENDPOINT=url,
        LANGFUSE_BASE_URL=url,
        LANGFUSE_HOST=url,
        MLFLOW_DISABLE_TELEMETRY="true",
        DO_NOT_TRACK="true",
        NO_PROXY="127.0.0.1",
    )
    path = folder / name
    path.mkdir(parents=True, exist_ok=True)
    for old in path.iterdir():
        old.unlink()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        next(writer for writer in WRITERS if writer.__name__ == name)(path)
    for file in list(path.iterdir()):
        Path(f"{file}.xz").write_bytes(lzma.compress(file.read_bytes()))
        file.unlink()


if __name__ == "__main__":
    if len(sys.argv) == 3:
        write(sys.argv[2], Path(sys.argv[1]).resolve())
    else:
        for each in WRITERS:
            subprocess.run([sys.executable, __file__, sys.argv[1], each.__name__], check=True)
