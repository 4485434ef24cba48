"""Sends requests through OpenAI's Batch API, and collects their replies in a later run.

Collecting only stores the replies. The ordinary run then finds them in its cache.
"""

import json
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

import openai
from openai.types import Batch

from rejudge.db.errors import RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.queries import replies
from rejudge.engine.llm.client import MAX_ERROR_LENGTH, Client
from rejudge.engine.llm.jobs import Job, RunStats, save_reply
from rejudge.engine.llm.requests import Prices, Reply, Request, read_reply, without_prompt
from rejudge.engine.llm.runner import Runner
from rejudge.engine.support.text import pluralize

MAX_REQUESTS = 50_000
MAX_BYTES = 190_000_000
DISCOUNT = 0.5
_FINAL_STATUSES = ("completed", "failed", "expired", "cancelled")


@dataclass(slots=True)
class _InputFile:
    """The file of requests for one batch, as it is being written."""

    stream: IO[bytes]
    request_ids: dict[int, None] = field(default_factory=dict)
    """A set that keeps its order."""
    url: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    """Those of the last request. They are stored for the whole batch."""

    @property
    def is_full(self) -> bool:
        return len(self.request_ids) >= MAX_REQUESTS or self.stream.tell() >= MAX_BYTES

    def add(self, request: Request, body: dict[str, Any]) -> None:
        self.url = f"/v1{request.path}"
        self.parameters = without_prompt(body)
        row = {"custom_id": str(request.id), "method": "POST", "url": self.url, "body": body}
        self.stream.write(json.dumps(row).encode() + b"\n")
        self.request_ids[request.id] = None


class BatchApi:
    """Submits and collects the batches of one task."""

    def __init__(
        self, run: Run, client: Client, *, task_name: str, prices: Prices | None, stats: RunStats
    ) -> None:
        self._run = run
        self._store = run.store
        self._client = client
        self._task_name = task_name
        self._stats = stats
        self._prices = Prices(prices.prompt * DISCOUNT, prices.reply * DISCOUNT) if prices else None

    async def submit(self, jobs: Iterator[Job], runner: Runner) -> None:
        """Submit jobs, in as many batches as they take, as far as the runner's limits allow."""
        job = next(jobs, None)
        while job and not self._stats.stopped_at:
            with tempfile.TemporaryFile() as stream:
                file = _InputFile(stream)
                while job and not file.is_full and not self._stats.stopped_at:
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
        self._stats.max_submitted_cost += cost
        file.add(job.request, self._client.adapter.apply(job.request.body))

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
                    "Collect it from there, or add --abandon-batches."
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

        costs = []
        if batch.output_file_id:
            costs = await self._save_output(batch.output_file_id, json.loads(submission.sent))
        replies.close_submission(self._store, submission.token)
        self._stats.cost += sum(costs)
        self._stats.notes.append(self._summary(batch, len(costs), submission.requests))

    async def _save_output(self, file_id: str, sent: dict[str, Any]) -> list[float]:
        """Download a batch's output, store its replies, and return the cost of each."""
        costs = []
        with tempfile.TemporaryFile() as download:
            async with self._client.api.files.with_streaming_response.content(file_id) as content:
                async for chunk in content.iter_bytes():
                    download.write(chunk)
            download.seek(0)
            for line in download:
                reply = self._save_row(line.decode(errors="replace"), sent)
                if reply:
                    costs.append(reply.cost or 0.0)
        return costs

    def _save_row(self, line: str, sent: dict[str, Any]) -> Reply | None:
        """Store and return the reply in one row of a batch's output, if the row holds one."""
        row = self._client.read_body(line)
        if not isinstance(row, dict):
            return None
        response = row.get("response")
        request_id = str(row.get("custom_id"))
        if not (isinstance(response, dict) and request_id.isdigit()):
            return None

        # The prompt is not kept. It would only serve to guess the cost of a reply with no usage.
        request = Request("", {"prompt": "", **sent})
        body = response.get("body")
        reply = read_reply(body, request, sent=sent, prices=self._prices, seconds=None)
        if reply:
            save_reply(self._store, self._run.number, int(request_id), reply)
        return reply

    def _summary(self, batch: Batch, collected: int, submitted: int) -> str:
        summary = f"Batch {batch.id} {batch.status}"
        if batch.errors and batch.errors.data:
            first_error = self._client.scrub(str(batch.errors.data[0].message))
            summary += f" ({first_error})"
        summary += f": collected {collected:,} of {submitted:,}."
        if collected < submitted:
            summary += f" The other {submitted - collected:,} are left to retry."
        return summary

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except openai.OpenAIError as error:
            cause = self._client.scrub(str(error))[:MAX_ERROR_LENGTH]
            raise RejudgeError(
                f"The Batch API at {self._client.endpoint.address} failed: {cause}. "
                "Run the same command again: nothing is submitted twice. "
                "If this server has no Batch API, leave out --batch. "
                "--abandon-batches forgets open ones."
            ) from None
