"""Exports of tracing tools. Each tool's rows become spans, and each tree of spans one case."""
