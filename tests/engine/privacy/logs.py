"""Logs of a support assistant, in which one customer's details are all over one case."""

import json
import subprocess

EMAIL = "zoë.quill@example.org"
CASE = "ticket-zqxj7"


def logged(model, number, case_id=None, asks=None, found="No such order.", says=None, **cells):
    call = {"id": "c", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": asks or f"Where is parcel {number}?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": found},
        {"role": "assistant", "content": says or f"{model} has found parcel {number}."},
    ]
    return {"id": case_id or f"ticket-{number}", "model": model, "messages": messages, **cells}


def log(model, count=4):
    """Return a model's log. Every word that is the customer's own has "zqxj" or "quill" in it."""
    customers = logged(
        model,
        0,
        CASE,
        asks="Where is my zqxj-lamp?",
        found=json.dumps({"owner": json.dumps({"email": EMAIL})}),
        says=f"{model} says that the zqxj-lamp is late.",
        category="zqxj-lamps",
        user="zqxj-user",
        plan="free",
    )
    return [customers, *(logged(model, number, plan="free") for number in range(1, count))]


def on_disk(project, *words):
    """Return the files of a store in which `grep -i` would find any of these words."""
    # To read the files in this process would drop the locks of its connections.
    patterns = [argument for word in words for argument in ("-e", word)]
    paths = project.path.parent.glob(f"{project.path.name}*")
    done = subprocess.run(["grep", "-ailF", *patterns, *paths], capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout.split()
