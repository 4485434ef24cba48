"""These tests use the same server on loopback as those of the model client."""

from tests.engine.llm.conftest import server

__all__ = ["server"]
