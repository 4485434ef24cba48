"""The exports of Phoenix, Langfuse, LangSmith and MLflow, each as spans and scores."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from rejudge.engine.formats.chat.messages import as_step_text
from rejudge.engine.formats.chat.trace_columns import is_blank
from rejudge.engine.formats.kit.base import columns
from rejudge.engine.formats.kit.row import Row
from rejudge.engine.formats.traces import otlp
from rejudge.engine.formats.traces.spans import (
    Score,
    Span,
    decoded,
    first_of,
    object_in,
    objects_in,
    seconds_in,
    span_kind,
)
from rejudge.engine.support.text import normalize_name

Pieces = Iterator[Span | Score]

_LANGFUSE_COLUMNS = "session_id user_id environment version release tags".split()


class SpanFormat(NamedTuple):
    """The exports of one tool."""

    tool: str
    read: Callable[[Row], Pieces]
    layouts: tuple[str, ...]
    """For each kind of file that it writes, the columns that its rows are known by."""


def _row(cells: dict[str, Any]) -> Row:
    """Return a row whose columns are in lower case without marks: `traceId` and `trace_id` meet."""
    return Row("", {normalize_name(name): cell for name, cell in cells.items()})


def _flat(value: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return an object's values by their paths."""
    flat: dict[str, Any] = {}
    for key, item in value.items():
        flat |= _flat(item, f"{prefix}{key}.") if isinstance(item, dict) else {prefix + key: item}
    return flat


def _read_phoenix(source: Row) -> Pieces:
    """Read a span or an annotation, as the API or a data frame has it, or a trace with spans."""
    cells = source.cells
    for inner in objects_in(cells.get("spans")):
        yield from _read_phoenix(Row("", inner))
    objects = {name: object_in(cells.get(name)) for name in ("context", "attributes", "result")}
    flat = _flat(cells | objects)
    row = _row(flat)
    if "annotatorkind" in row.cells:
        kind = row.required_name("annotatorkind").lower()
        yield Score(
            subject=row.name("spanid") or row.required_name("traceid"),
            name=row.name("annotationname") or row.required_name("name"),
            value=row.name("resultscore") or row.name("resultlabel"),
            is_by_person=kind == "human",
            author=(kind == "human" and row.name("userid")) or f"phoenix-{kind}",
            comment=row.optional_text("resultexplanation"),
            time=row.name("updatedat"),
        )
    elif "spans" not in cells:
        span = Span(
            trace_id=row.required_name("contexttraceid"),
            id=row.required_name("contextspanid"),
            parent_id=row.name("parentid"),
            name=row.name("name") or "",
            start=seconds_in(row, "starttime"),
            end=seconds_in(row, "endtime"),
            error=otlp.error_in(
                {"code": row.name("statuscode"), "message": row.name("statusmessage")}
            ),
        )
        attributes = {key.removeprefix("attributes."): cell for key, cell in flat.items()}
        # A data frame has every span's columns in each row.
        attributes = {key: cell for key, cell in attributes.items() if not is_blank(cell)}
        attributes["openinference.span.kind"] = row.name("spankind")
        yield otlp.with_attributes(span, attributes)


def _read_langfuse(source: Row) -> Pieces:
    """Read a trace, an observation or a score. One trace's download has the others inside it."""
    row = _row(source.cells)
    parts = [object_in(row.cells.get("trace"))]
    parts += objects_in(row.cells.get("observations")) + objects_in(row.cells.get("scores"))
    for part in filter(None, parts):
        yield from _read_langfuse(Row("", part))
    if "datatype" in row.cells:
        origin = row.required_name("source").lower()
        is_worded = row.name("datatype") in ("CATEGORICAL", "TEXT", "BOOLEAN")
        yield Score(
            subject=row.name("observationid") or row.name("traceid") or "",
            name=row.required_name("name"),
            value=(is_worded and row.name("stringvalue")) or row.name("value"),
            is_by_person={"annotation": True, "eval": False}.get(origin),
            author=(origin != "eval" and row.name("authoruserid")) or f"langfuse-{origin}",
            comment=row.optional_text("comment"),
            time=row.name("timestamp"),
        )
    elif "id" in row.cells:
        own = {name: decoded(row.cells.get(normalize_name(name))) for name in _LANGFUSE_COLUMNS}
        has_failed = row.name("level") == "ERROR"
        yield Span(
            trace_id=row.name("traceid") or row.required_name("id"),
            id=row.required_name("id"),
            parent_id=row.name("parentobservationid"),
            kind=span_kind(row.name("type")),
            name=row.name("name") or "",
            start=seconds_in(row, "starttime") or seconds_in(row, "timestamp"),
            end=seconds_in(row, "endtime"),
            input=first_of(row.cells, "input"),
            output=first_of(row.cells, "output"),
            error=(row.name("statusmessage") or "failed") if has_failed else None,
            tokens=otlp.total_in(first_of(row.cells, "usagedetails", "usage")),
            cost=row.number("totalcost") or otlp.total_in(row.cells.get("costdetails")),
            metadata=object_in(row.cells.get("metadata")) | {k: v for k, v in own.items() if v},
        )


def _read_langsmith(source: Row) -> Pieces:
    """Read a run, with any runs inside it, or a row of feedback."""
    row = _row(source.cells)
    if "feedbacksource" in row.cells:
        origin = Row("", object_in(row.cells["feedbacksource"]))
        kind = origin.name("type") or "api"
        yield Score(
            subject=row.name("runid") or "",
            name=row.required_name("key"),
            value=row.name("score") or row.name("value"),
            is_by_person={"app": True, "model": False, "auto_eval": False}.get(kind),
            author=(kind == "app" and origin.name("user_name")) or f"langsmith-{kind}",
            comment=row.optional_text("comment"),
            time=row.name("modifiedat"),
        )
        return

    extra = object_in(row.cells.get("extra"))
    metadata = object_in(extra.get("metadata"))
    run_id = row.required_name("id")
    yield Span(
        trace_id=row.name("traceid") or run_id,
        id=run_id,
        parent_id=row.name("parentrunid"),
        kind=span_kind(row.name("runtype")),
        name=row.name("name") or "",
        start=seconds_in(row, "starttime"),
        end=seconds_in(row, "endtime"),
        input=first_of(row.cells, "inputs"),
        output=first_of(row.cells, "outputs"),
        tools=object_in(extra.get("invocation_params")).get("tools"),
        error=row.name("error"),
        tokens=row.number("totaltokens") or otlp.total_in(metadata.get("usage_metadata")),
        cost=row.number("totalcost"),
        metadata={"case_id": row.name("referenceexampleid"), **metadata},
    )
    for name, summary in object_in(row.cells.get("feedbackstats")).items():
        stats = Row("", object_in(summary))
        # The mean of several is nobody's grade.
        value = stats.name("avg") if stats.number("n") == 1 else None
        yield Score(subject=run_id, name=name, value=value, is_by_person=None, author="langsmith")
    for child in objects_in(row.cells.get("childruns")):
        yield from _read_langsmith(Row("", child))


def _read_mlflow(source: Row) -> Pieces:
    """Read a whole trace, which a data frame has in a column."""
    trace = object_in(source.cells.get("trace")) or source.cells
    info = object_in(trace.get("info"))
    trace_id = Row("", info).required_name("trace_id")
    metadata = object_in(info.get("trace_metadata")) | object_in(info.get("tags"))
    metadata["session"] = metadata.get("mlflow.trace.session")
    metadata["user_id"] = metadata.get("mlflow.trace.user")
    for row in map(_row, objects_in(object_in(trace.get("data")).get("spans"))):
        span = Span(
            trace_id=trace_id,
            id=row.required_name("spanid"),
            parent_id=row.name("parentspanid"),
            name=row.name("name") or "",
            start=seconds_in(row, "starttimeunixnano"),
            end=seconds_in(row, "endtimeunixnano"),
            error=otlp.error_in(object_in(row.cells.get("status"))),
        )
        otlp.with_attributes(span, object_in(row.cells.get("attributes")))
        span.metadata |= {key: value for key, value in metadata.items() if value}
        yield span
    for assessment in objects_in(info.get("assessments")):
        # An expectation is no grade, and one that has been overridden is not valid.
        if "feedback" not in assessment or assessment.get("valid") is False:
            continue
        row = _row(_flat(assessment))
        kind = (row.name("sourcesourcetype") or "").lower()
        author = row.name("sourcesourceid") or "default"
        yield Score(
            subject=_mlflow_span_id(row.name("spanid")) or trace_id,
            name=row.required_name("assessmentname"),
            value=as_step_text(row.cells.get("feedbackvalue")) or None,
            is_by_person={"human": True, "llm_judge": False, "code": False}.get(kind),
            author=f"mlflow-{kind}" if author == "default" else author,
            comment=row.optional_text("rationale"),
            time=row.name("lastupdatetime"),
        )


def _mlflow_span_id(digits: str | None) -> str | None:
    """Return an assessment's span as the spans spell it, in base64."""
    try:
        return b64encode(bytes.fromhex(digits or "")).decode()
    except ValueError:
        return digits


SPAN_FORMATS = (
    SpanFormat("OpenTelemetry", otlp.read_batch, ("resourceSpans", "resourceLogs")),
    SpanFormat(
        "Phoenix",
        _read_phoenix,
        ("span_kind context", "span_kind context.span_id", "trace_id spans", "annotator_kind"),
    ),
    SpanFormat(
        "Langfuse",
        _read_langfuse,
        (
            "id trace_id type start_time",
            "id timestamp bookmarked",
            "id timestamp html_path",
            "trace observations",
            "observations scores",
            "trace_id name source data_type",
        ),
    ),
    SpanFormat("LangSmith", _read_langsmith, ("id run_type start_time", "run_id feedback_source")),
    SpanFormat("MLflow", _read_mlflow, ("info data", "trace trace_id assessments")),
)
DISTINCT_COLUMNS = columns("""
    resourceSpans resourceLogs trace_id span_id context.span_id span_kind run_type annotator_kind
""")
"""Those that show a file in a folder, or a table's first line, to be worth reading."""


def span_format(names: Iterable[str]) -> SpanFormat | None:
    """Return the tool whose export begins with a row that has these columns, if there is one."""
    present = set(map(normalize_name, names))
    if not present.isdisjoint(("messages", "instruction")):
        return None
    for each in SPAN_FORMATS:
        if any(present.issuperset(map(normalize_name, row.split())) for row in each.layouts):
            return each
    return None


def spans_in(document: dict[str, Any]) -> list[Any] | None:
    """Return the rows in a page of a tool's API, or None if this is not one."""
    match document:
        case {"data": [dict(first), *_] as rows} | {"runs": [dict(first), *_] as rows}:
            return rows if span_format(first) else None
    return None
