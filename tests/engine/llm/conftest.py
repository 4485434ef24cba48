import signal

import pytest

from rejudge.engine.llm import client, throttle
from tests.samples import outputs
from tests.server import Server

KEY = "sk-secret-0123456789"


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A server on loopback that commands use by default. Waits and retries are made short."""
    # Loading the system's certificates would take longer than most tests do.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(throttle, "MIN_PAUSE", 0.001)
    monkeypatch.setattr(throttle, "MAX_STALL", 0.3)
    with Server() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("HF_ENDPOINT", running.root)
        yield running


@pytest.fixture
def judge(project, server, run):
    """`rejudge judge` on ten prompts, to which `ant` gave the good answers."""
    project.load(outputs("base", "poor") + outputs("ant", "good"))
    return lambda *flags, code=0: run("judge", "--baseline", "base", *flags, code=code)


@pytest.fixture
def ctrl_c():
    """A shell starts background jobs with Ctrl-C ignored, and their children inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
