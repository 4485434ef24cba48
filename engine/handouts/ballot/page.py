"""Fill in the ballot's page."""

import base64
import hashlib
import json
import re
from collections import Counter
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from rejudge.db.queries.step_text import readable_text
from rejudge.db.records import timestamp
from rejudge.db.scales import Scale
from rejudge.db.traces import TOOL_IMAGE, Trace
from rejudge.engine.handouts.ballot.markdown import render_markdown
from rejudge.engine.handouts.pairs import (
    STEP_NAMES,
    HandoutItem,
    cell_of,
    readable,
    scale_in,
    step_title,
)
from rejudge.engine.support.text import pluralize

_SAVED_COLUMNS = """
    pair_id criterion model_a model_b reviewer queue blind shown_first saw_colleagues saw_models
    drawn_at drawn_from model scale
""".split()
"""The cells of a handout's row that go into the saved file, beside the vote."""

_ONLY_QUESTION = "Which answer is better?"
"""What a ballot asks if it has no criteria."""

_UNCOUNTED_KINDS = {"reasoning", "metadata"}
_MAX_NAME_LENGTH = 40


def ballot_html(pairs: list[HandoutItem], *, reviewer: str, guidelines: str, blind: bool) -> str:
    """Return the whole page. Its policy lets only its own script and style take effect."""
    script = _read_asset("votes.js") + _read_asset("view.js")
    style = _read_asset("ballot.css")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "markdown": render_markdown,
        "readable": readable,
        "outline": readable_text,
        "step_title": step_title,
        "summarize_steps": _summarize_steps,
        "pluralize": pluralize,
    }
    environment.tests["message_image"] = lambda step: step.is_image and step.name != TOOL_IMAGE
    scales = {scale_in(row) for pair in pairs for row in pair.rows}
    is_single = any(scale.arity == 1 for scale in scales)
    return environment.from_string(_read_asset("ballot.html")).render(
        pairs=pairs,
        is_single=is_single,
        noun="answer" if is_single else "pair",
        buttons={scale.name: _buttons(scale) for scale in sorted(scales)},
        reviewer=reviewer,
        guidelines=guidelines,
        blind=blind,
        data=_script_data(pairs, reviewer),
        script=Markup(script),
        script_hash=_policy_hash(script),
        style=Markup(style),
        style_hash=_policy_hash(style),
    )


def _script_data(pairs: list[HandoutItem], reviewer: str) -> dict[str, object]:
    """Return what the script needs: each question, and the names to keep and save votes under."""
    questions = [
        {
            "pair": number,
            "text": readable(str(row.get("question") or _ONLY_QUESTION)),
            "scale": scale_in(row).name,
            "cells": {column: row[column] for column in _SAVED_COLUMNS if column in row},
        }
        for number, pair in enumerate(pairs)
        for row in pair.rows
    ]
    # Some browsers give all local files one storage, in which the id keeps ballots apart.
    ballot_id = hashlib.sha256(json.dumps(questions).encode()).hexdigest()[:16]
    # An image is held once, however many pairs show it.
    traces = [trace for pair in pairs for trace in (pair.shared_steps, *pair.own_steps)]
    images = {step.image for trace in traces for step in trace}
    name = re.sub(r"\W+", "-", reviewer)[:_MAX_NAME_LENGTH].strip("-")
    return {
        "storageKey": f"rejudge-ballot-{ballot_id}",
        "fileStem": f"votes-{name}-{ballot_id[:6]}",
        "writtenAt": timestamp(),
        "questions": questions,
        "images": {str(image.id): image.data_url() for image in images if image},
    }


def _buttons(scale: Scale) -> list[tuple[str, str, str]]:
    """Return the key, the label and the cell of each of a scale's choices, as they are laid out."""
    buttons = [(each.key, each.label.capitalize(), cell_of(scale, each)) for each in scale.choices]
    if scale.arity == 1:
        return buttons
    first, second = ((key, f"Answer {label}", cell) for key, label, cell in buttons[:2])
    return [first, buttons[2], second]


def _summarize_steps(steps: Trace) -> str:
    """Say what a side's folded steps are, such as `System prompt, 2 tool calls`."""
    counts = Counter(step.kind for step in steps)
    if "tool_call" in counts:
        del counts["tool_result"]
    parts = []
    for kind, count in counts.items():
        name = STEP_NAMES[kind].lower()
        is_counted = count > 1 and kind not in _UNCOUNTED_KINDS
        parts.append(pluralize(count, name) if is_counted else name)
    return ", ".join(parts).capitalize()


def _read_asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _policy_hash(source: str) -> str:
    digest = hashlib.sha256(source.encode()).digest()
    return f"sha256-{base64.b64encode(digest).decode()}"
