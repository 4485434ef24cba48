"""Sends requests through OpenAI's Batch API, and collects their replies in a later run.

Collecting only stores the replies. The ordinary run then finds them in its cache.
"""

import json
import re
import secrets
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import IO, Any

import openai
from openai.types import Batch, BatchError

from rejudge.db.errors import Option, RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.queries import replies
from rejudge.engine.llm.adapter import MAX_ADAPTATIONS, Refusal
from rejudge.engine.llm.client import Client
from rejudge.engine.llm.errors import Response, read_error
from rejudge.engine.llm.images import with_image_data
from rejudge.engine.llm.jobs import Job, RunStats, save_reply
from rejudge.engine.llm.requests import (
    Prices,
    Pricing,
    Request,
    Unfinished,
    Usage,
    read_reply,
    without_prompt,
)
from rejudge.engine.llm.runner import Runner
from rejudge.engine.support.text import join_truncated, pluralize

MAX_REQUESTS = 50_000
MAX_BYTES = 190_000_000
DISCOUNT = 0.5
_FINAL_STATUSES = ("completed", "failed", "expired", "cancelled")
_OVER_TOKEN_CAP = "token_limit_exceeded"
_STATED_CAP = re.compile(r"Limit: (\d[\d,]{0,14})")
_CAP_MARGIN = 0.8
"""The share of an account's cap to use, since tokens are only guessed here."""
_MAX_CAUSES_IN_NOTE = 3


@dataclass(frozen=True, slots=True)
class _Discounted:
    live: Pricing

    def cost(self, usage: Usage) -> float:
        return DISCOUNT * self.live.cost(usage._replace(service_tier=""))


@dataclass(slots=True)
class _InputFile:
    """The file of requests for one batch, as it is being written."""

    stream: IO[bytes]
    request_ids: dict[int, None] = field(default_factory=dict)
    """A set that keeps its order."""
    tokens: int = 0
    """A guess at the tokens in its prompts."""
    url: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    """Those of the last request. They are stored for the whole batch."""

    @property
    def is_full(self) -> bool:
        return len(self.request_ids) >= MAX_REQUESTS or self.stream.tell() >= MAX_BYTES

    def add(self, request: Request, body: dict[str, Any], deployment: str | None) -> None:
        self.url = f"/v1{request.path}"
        self.parameters = without_prompt(body)
        body = with_image_data(body)
        if deployment:
            # A live request names Azure's deployment in its URL, which a row cannot do.
            body = body | {"model": deployment}
        row = {"custom_id": str(request.id), "method": "POST", "url": self.url, "body": body}
        self.stream.write(json.dumps(row).encode() + b"\n")
        self.request_ids[request.id] = None
        self.tokens += request.usage.prompt


class BatchApi:
    """Submits and collects the batches of one task."""

    def __init__(
        self, run: Run, client: Client, *, task_name: str, prices: Pricing | None, stats: RunStats
    ) -> None:
        self._run = run
        self._store = run.store
        self._client = client
        self._task_name = task_name
        self._stats = stats
        self._prices = _Discounted(prices) if prices else None
        self._uses_price_list = not isinstance(prices, Prices | None)

    async def submit_unchecked(self, jobs: Iterator[Job], runner: Runner) -> None:
        """Submit jobs with no live request first. Earlier batches show what the model refuses."""
        first = next(jobs)
        for _ in range(MAX_ADAPTATIONS):
            sent = without_prompt(runner.body_for(first))
            cause = replies.failure_of(self._store, Request("", sent).id)
            if not (cause and self._client.adapter.adapt(Refusal(sent, cause, None))):
                break
        self._stats.notes.append("This deployment takes no live request, so none has tried it.")
        await self.submit(chain([first], jobs), runner)

    async def submit(self, jobs: Iterator[Job], runner: Runner) -> None:
        """Submit jobs, in as many batches as they take, as far as the runner's limits allow."""
        cap = replies.token_cap(self._store, self._task_name, self._client.endpoint.address)
        job = next(jobs, None)
        while job and not self._stats.stopped_at:
            submissions = replies.open_submissions(self._store, self._task_name)
            queued = sum(submission.tokens or 0 for submission in submissions)
            with tempfile.TemporaryFile() as stream:
                file = _InputFile(stream)
                while job and not file.is_full and not self._stats.stopped_at:
                    if not _fits_cap(job, queued + file.tokens, cap):
                        self._stats.stopped_at = "the account's cap on queued tokens"
                        break
                    self._add_within_limits(file, job, runner)
                    job = next(jobs, None)
                if file.request_ids:
                    batch_id = await self._create_batch(file)
                    count = len(file.request_ids)
                    self._stats.submitted += count
                    self._stats.notes.append(
                        f"Submitted {pluralize(count, 'request')} as batch {batch_id}."
                    )

    def _add_within_limits(self, file: _InputFile, job: Job, runner: Runner) -> None:
        """Add a job's request to the file, or else stop the run at the limit that it exceeds."""
        if job.request.id in file.request_ids:
            return
        cost = DISCOUNT * runner.max_cost(job)
        limit = runner.limit_exceeded_by(len(file.request_ids) + 1, cost)
        if limit:
            self._stats.stopped_at = limit
            return
        self._stats.reserved_cost += cost
        deployment = self._client.endpoint.arguments.get("azure_deployment")
        file.add(job.request, runner.body_for(job), deployment)

    async def _create_batch(self, file: _InputFile) -> str:
        """Upload a file, make a batch of it, and return the batch's id."""
        api = self._client.api
        token = secrets.token_hex(8)
        url: Any = file.url
        file.stream.seek(0)
        with self._translate_errors():
            upload = await api.files.create(file=("requests.jsonl", file.stream), purpose="batch")
            # The token is stored first, so that the batch can be found if we never hear back.
            replies.add_submission(
                self._store,
                token=token,
                task=self._task_name,
                address=self._client.endpoint.address,
                sent=json.dumps(file.parameters),
                request_ids=list(file.request_ids),
                tokens=file.tokens,
            )
            try:
                batch = await api.batches.create(
                    input_file_id=upload.id,
                    endpoint=url,
                    completion_window="24h",
                    metadata={"rejudge": token},
                )
            except openai.APIStatusError as error:
                # Only a plain refusal shows that no batch was made.
                if error.status_code < 500 and error.status_code != 408:
                    replies.close_submission(self._store, token)
                if error.code == _OVER_TOKEN_CAP:
                    hint = self._lower_cap(token, file.tokens, error.message)
                    raise RejudgeError(f"The Batch API refused the batch. {hint}") from None
                raise
        replies.name_submission(self._store, token, batch.id)
        return batch.id

    async def collect(self) -> bool:
        """Store the replies of finished batches, and return whether there was any batch at all."""
        had_batch = False
        for submission in replies.open_submissions(self._store, self._task_name):
            if submission.address != self._client.endpoint.address:
                raise RejudgeError(
                    f"A batch for this is open at {submission.address}. "
                    "Collect it from there, or add ",
                    Option("abandon_batches", True),
                    ".",
                )
            with self._translate_errors():
                batch = await self._find_batch(submission)
                if batch is None:
                    replies.close_submission(self._store, submission.token)
                else:
                    had_batch = True
                    await self._collect_batch(batch, submission)
        return had_batch

    async def _find_batch(self, submission: replies.Submission) -> Batch | None:
        batches = self._client.api.batches
        if submission.remote_id:
            return await batches.retrieve(submission.remote_id)
        # We were stopped between asking and hearing back, so the batch may or may not exist.
        async for batch in batches.list(limit=100):
            metadata = batch.metadata or {}
            if metadata.get("rejudge") == submission.token:
                return batch
        return None

    async def _collect_batch(self, batch: Batch, submission: replies.Submission) -> None:
        replies.name_submission(self._store, submission.token, batch.id)
        if batch.status not in _FINAL_STATUSES:
            self._stats.notes.append(f"Batch {batch.id} is {batch.status.replace('_', ' ')}.")
            return

        collected = 0
        causes: Counter[str] = Counter()
        sent = json.loads(submission.sent)
        for file_id in filter(None, [batch.output_file_id, batch.error_file_id]):
            async for row in self._download_rows(file_id):
                cause = self._save_row(row, sent)
                if cause:
                    causes[cause] += 1
                    replies.add_failure(self._store, int(row["custom_id"]), cause)
                else:
                    collected += 1

        if causes and not collected:
            # The parameters may be at fault, so the cause is also stored under their own id.
            [(cause, _)] = causes.most_common(1)
            replies.add_failure(self._store, Request("", sent).id, cause)

        summary = self._summary(batch, collected, submission.requests, causes)
        for error in _errors_of(batch):
            if error.code == _OVER_TOKEN_CAP and submission.tokens:
                summary += " " + self._lower_cap(
                    submission.token, submission.tokens, error.message or ""
                )
        replies.close_submission(self._store, submission.token)
        self._stats.notes.append(summary)

    def _lower_cap(self, token: str, tokens: int, message: str) -> str:
        """Record that a batch of so many tokens was too large, and say what happens next."""
        stated = _STATED_CAP.search(message)
        cap = int(_CAP_MARGIN * int(stated[1].replace(",", ""))) if stated else tokens
        if cap >= tokens:
            cap = tokens // 2
        replies.set_token_cap(self._store, token, max(cap, 1))
        return (
            "The account caps its queued tokens. Run the same command again: "
            f"it now sends less at a time, about {cap:,} tokens."
        )

    async def _download_rows(self, file_id: str) -> AsyncIterator[dict[str, Any]]:
        """Yield the rows of a batch's output or errors that belong to a request of ours."""
        with tempfile.TemporaryFile() as download:
            async with self._client.api.files.with_streaming_response.content(file_id) as content:
                async for chunk in content.iter_bytes():
                    download.write(chunk)
            download.seek(0)
            for line in download:
                row = self._client.read_body(line.decode(errors="replace"))
                if isinstance(row, dict) and str(row.get("custom_id")).isdecimal():
                    yield row

    def _save_row(self, row: dict[str, Any], sent: dict[str, Any]) -> str | None:
        """Store the reply in a row, if it holds one. Return the cause if the request failed."""
        response = row.get("response")
        body = response.get("body") if isinstance(response, dict) else None
        # The prompt is not kept. It would only serve to guess the cost of a reply with no usage.
        request = Request("", {"prompt": "", **sent})
        reply = read_reply(body, request, sent=sent, prices=self._prices, seconds=None)
        if reply is None:
            return self._client.scrub(read_error(Response(200, body or row)).message)

        reply = self._client.scrub_reply(reply)
        save_reply(self._store, self._run.number, int(row["custom_id"]), reply)
        self._stats.count_cost(reply)
        self._stats.uses_price_list |= self._uses_price_list
        try:
            reply.check_whole()
        except Unfinished as failure:
            return str(failure)
        return None

    def _summary(self, batch: Batch, collected: int, submitted: int, causes: Counter[str]) -> str:
        summary = f"Batch {batch.id} {batch.status}"
        for error in _errors_of(batch):
            summary += f" ({self._client.scrub(str(error.message))})"
        summary += f": collected {collected:,} of {submitted:,}."
        if collected < submitted:
            summary += f" The other {submitted - collected:,} are left to retry."
        if causes:
            listing = [f"{cause.rstrip('.')} ({count:,})" for cause, count in causes.most_common()]
            summary += f" What failed: {join_truncated(listing, _MAX_CAUSES_IN_NOTE)}."
        return summary

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except openai.OpenAIError as error:
            cause = self._client.scrub(str(error))
            raise RejudgeError(
                f"The Batch API at {self._client.endpoint.address} failed: {cause}. "
                "Run the same command again: nothing is submitted twice. "
                "If this server has no Batch API, leave out ",
                Option("batch"),
                ". ",
                Option("abandon_batches", True),
                " forgets open ones.",
            ) from None


def _fits_cap(job: Job, queued: int, cap: int | None) -> bool:
    """Tell whether a job may join so many queued tokens. One may always go, or none ever would."""
    return cap is None or not queued or queued + job.request.usage.prompt <= cap


def _errors_of(batch: Batch) -> list[BatchError]:
    """Return the first error of a batch that failed as a whole, or nothing."""
    if batch.errors and batch.errors.data:
        return batch.errors.data[:1]
    return []
