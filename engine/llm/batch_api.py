"""OpenAI's Batch API. A collected reply goes among the stored ones, and the ordinary run takes it from there."""

import json
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import openai

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.queries import replies
from rejudge.engine.llm.client import Client
from rejudge.engine.llm.requests import Prices, Request, read_reply
from rejudge.engine.llm.runner import Job, Runner, RunStats, stored_form
from rejudge.engine.support.text import pluralize

MAX_REQUESTS = 50_000
MAX_BYTES = 190_000_000
DISCOUNT = 0.5
_OVER = ("completed", "failed", "expired", "cancelled")


@contextmanager
def _explained(client: Client) -> Iterator[None]:
    try:
        yield
    except openai.OpenAIError as error:
        cause = client.scrub(str(error))[:500]
        raise RejudgeError(
            f"The Batch API at {client.endpoint.address} failed: {cause}. Run the same command again: nothing is "
            "submitted twice. If this server has no Batch API, leave out --batch. --abandon-batches forgets open ones."
        ) from None


async def _find(api: openai.AsyncOpenAI, submission: replies.Submission) -> Any:
    if submission.remote_id:
        return await api.batches.retrieve(submission.remote_id)
    # We were stopped between asking and hearing back, so the batch may or may not exist.
    async for batch in api.batches.list(limit=100):
        if (batch.metadata or {}).get("rejudge") == submission.token:
            return batch
    return None


def _store_row(
    run: Run, client: Client, submission: replies.Submission, line: str, prices: Prices | None
) -> float | None:
    """The row's cost, or None if it holds no reply."""
    row = client.decode(line)
    if not (
        isinstance(row, dict)
        and isinstance(row.get("response"), dict)
        and str(row.get("custom_id")).isdigit()
    ):
        return None
    sent = json.loads(submission.sent)
    halved = Prices(prices.prompt * DISCOUNT, prices.reply * DISCOUNT) if prices else None
    if (
        reply := read_reply(
            row["response"].get("body"), Request("", {"prompt": "", **sent}), sent, halved, None
        )
    ) is None:
        return None
    replies.add_reply(run.store, run.number, int(row["custom_id"]), stored_form(reply))
    return reply.cost or 0.0


async def collect(
    run: Run, client: Client, task: str, prices: Prices | None, tally: RunStats
) -> bool:
    """Fetch the task's finished batches. Returns whether it had any batch at all."""
    api, store, found = client.connections[0], run.store, False
    for submission in replies.open_submissions(store, task):
        if submission.address != client.endpoint.address:
            raise RejudgeError(
                f"A batch for this is open at {submission.address}. Collect it from there, or add --abandon-batches."
            )
        with _explained(client):
            if (batch := await _find(api, submission)) is None:
                replies.close_submission(store, submission.token)
                continue
            found = True
            replies.name_submission(store, submission.token, batch.id)
            if batch.status not in _OVER:
                tally.notes.append(f"Batch {batch.id} is {batch.status.replace('_', ' ')}.")
                continue
            costs = []
            if batch.output_file_id:
                async with api.files.with_streaming_response.content(
                    batch.output_file_id
                ) as content:
                    with tempfile.TemporaryFile() as download:
                        async for chunk in content.iter_bytes():
                            download.write(chunk)
                        download.seek(0)
                        for line in download:
                            costs.append(
                                _store_row(
                                    run, client, submission, line.decode(errors="replace"), prices
                                )
                            )
        replies.close_submission(store, submission.token)
        tally.cost += sum(filter(None, costs))
        got = sum(cost is not None for cost in costs)
        why = "".join(
            f" ({client.scrub(str(one.message))})"
            for one in ((batch.errors and batch.errors.data) or [])[:1]
        )
        left = (
            f" The other {submission.requests - got:,} are left to retry."
            if got < submission.requests
            else ""
        )
        tally.notes.append(
            f"Batch {batch.id} {batch.status}{why}: collected {got:,} of {submission.requests:,}.{left}"
        )
    return found


async def _submit_file(
    store: Store, client: Client, task: str, file: IO[bytes], ids: list[int], last: Request
) -> str:
    api, token = client.connections[0], secrets.token_hex(8)
    sent = {
        name: value
        for name, value in client.adapter.apply(last.body).items()
        if name not in ("messages", "prompt")
    }
    file.seek(0)
    with _explained(client):
        upload = await api.files.create(file=("requests.jsonl", file), purpose="batch")
        replies.add_submission(store, token, task, client.endpoint.address, json.dumps(sent), ids)
        endpoint: Any = f"/v1{last.path}"
        try:
            batch = await api.batches.create(
                input_file_id=upload.id,
                endpoint=endpoint,
                completion_window="24h",
                metadata={"rejudge": token},
            )
        except openai.APIStatusError as error:
            if (
                error.status_code < 500 and error.status_code != 408
            ):  # A plain refusal: no batch was made.
                replies.close_submission(store, token)
            raise
    replies.name_submission(store, token, batch.id)
    return batch.id


async def submit(
    store: Store, client: Client, task: str, jobs: Iterator[Job], runner: Runner, tally: RunStats
) -> None:
    job = next(jobs, None)
    while job and not tally.stopped:
        with tempfile.TemporaryFile() as file:
            ids: dict[int, None] = {}
            while job and len(ids) < MAX_REQUESTS and file.tell() < MAX_BYTES:
                request = job.request
                if request.id not in ids:
                    if limit := runner.over_limit(
                        len(ids) + 1, cost := DISCOUNT * runner.most_cost(job)
                    ):
                        tally.stopped = limit
                        break
                    tally.promised += cost
                    row = {
                        "custom_id": str(request.id),
                        "method": "POST",
                        "url": f"/v1{request.path}",
                    }
                    file.write(
                        json.dumps(row | {"body": client.adapter.apply(request.body)}).encode()
                        + b"\n"
                    )
                    ids[request.id] = None
                job = next(jobs, None)
            if ids:
                name = await _submit_file(store, client, task, file, list(ids), request)
                tally.submitted += len(ids)
                tally.notes.append(f"Submitted {pluralize(len(ids), 'request')} as batch {name}.")
