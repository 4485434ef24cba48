"""Sends one request to a model, with retries and back-off.

The client also tells the failures that are one request's own from those that would fail the whole
run, and cuts API keys and the values of headers out of what a server sends back.
"""

import asyncio
import json
import random
import re
import ssl
import time
from collections.abc import Callable
from itertools import cycle
from math import ceil
from typing import Any

import httpx2
import openai

from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.engine.llm.adapter import MAX_ADAPTATIONS, Adapter, Refusal
from rejudge.engine.llm.endpoints import NO_KEY, OPENAI, Endpoint
from rejudge.engine.llm.environment import openai_variables_hidden
from rejudge.engine.llm.errors import Response, hint_if_fatal, read_error, retry_after
from rejudge.engine.llm.images import NO_IMAGES, images_in, with_image_data
from rejudge.engine.llm.requests import (
    BatchOnly,
    Lost,
    Pricing,
    Reply,
    Request,
    RequestFailed,
    read_reply,
)
from rejudge.engine.llm.throttle import Throttle
from rejudge.engine.support.text import replace_surrogates

FIRST_WAIT = 0.5
"""Seconds before the first retry. Each later one waits twice as long."""
_MAX_WAIT = 120
_DEFAULT_TIMEOUT = 600.0
_CONNECT_TIMEOUT = 5.0
_MAX_ERROR_LENGTH = 500
_REQUESTS_PER_POOL = 22
"""A pool looks through all its connections for every request, so small ones are cheaper."""


class TransientError(RequestFailed):
    """A failure that may be over soon, so the request is worth sending again."""

    def __init__(self, cause: str, *, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class RateLimited(TransientError):
    """The account is sending too much, which is no fault of this request."""


class Client:
    """The connections to one model's endpoints, which take turns."""

    def __init__(
        self,
        endpoints: list[Endpoint],
        adapter: Adapter,
        *,
        prices: Pricing | None,
        retries: int,
        concurrency: int,
        timeout: float | None,
    ) -> None:
        self.endpoint = endpoints[0]
        self.adapter = adapter
        self.is_stopping = False
        self.on_retry: Callable[[str], None] = lambda cause: None
        self._prices = prices
        self.retries = retries
        self._timeout = timeout or self.endpoint.arguments.get("timeout", _DEFAULT_TIMEOUT)
        self._throttle = Throttle(concurrency)
        self._has_answered = False

        self._keys: list[str] = []
        self._header_values: list[str] = []
        for endpoint in endpoints:
            self._keys += endpoint.keys
            for value in endpoint.headers.values():
                # A value may be JSON with a key inside, which a server quotes by itself.
                self._header_values += [value, *re.findall(r"[\w.+/=-]{8,}", value)]

        pools_per_endpoint = ceil(concurrency / _REQUESTS_PER_POOL / len(endpoints))
        # Each pool would otherwise load the trusted certificates for itself.
        tls = httpx2.create_ssl_context()
        self._connections = [
            _connect(endpoint, self._timeout, tls) for endpoint in endpoints * pools_per_endpoint
        ]
        self._rotation = cycle(self._connections)

    @property
    def api(self) -> openai.AsyncOpenAI:
        """The connection to the first endpoint."""
        return self._connections[0]

    async def close(self) -> None:
        for connection in self._connections:
            await connection.close()

    def scrub(self, error: str) -> str:
        """Make an error's text fit to show and store. Servers quote keys and headers in theirs."""
        for key in self._keys:
            error = error.replace(key, "[key]")
        values = [value for value in self._header_values if len(value) > 2]
        for value in sorted(values, key=len, reverse=True):
            error = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "[header]", error)
        return error[:_MAX_ERROR_LENGTH]

    def read_body(self, text: str) -> Any:
        """Parse a response's body, with the keys cut out."""
        for key in self._keys:
            # A dummy key such as "anything" may well be a word of an answer.
            if not key.isalpha():
                text = text.replace(key, "[key]")
        return parse_body(text)

    def scrub_reply(self, reply: Reply) -> Reply:
        """Scrub the error that broke a reply off, since it is stored with the reply."""
        if reply.choice.get("error"):
            reply.choice["error"] = self.scrub(read_error(Response(200, reply.choice)).message)
        return reply

    async def send(self, request: Request, retries: int = 0) -> Reply:
        """Send a request until it gets a reply. Raise `RequestFailed` if it fails for good.

        `retries` counts its earlier replies that were broken off.
        """
        if retries:
            await asyncio.sleep(_back_off(retries - 1))
        adaptations = 0
        while adaptations <= MAX_ADAPTATIONS:
            try:
                reply = await self._attempt_in_turn(request)
            except RateLimited as error:
                if self._throttle.is_stalled:
                    raise RequestFailed(f"{error}. The limit has not lifted for minutes") from None
                self.on_retry(str(error))
                continue
            except TransientError as error:
                if retries >= self.retries:
                    raise
                self.on_retry(error.message)
                await asyncio.sleep((error.retry_after or 0) + _back_off(retries))
                retries += 1
                continue
            if reply:
                return reply
            adaptations += 1
        raise RequestFailed("the model refuses every form of the request", fatal=True)

    async def _attempt_in_turn(self, request: Request) -> Reply | None:
        """Send a request once, when the rate limit allows, and tell the throttle how it went."""
        try:
            async with self._throttle.turn() as started:
                if self.is_stopping:
                    raise asyncio.CancelledError
                reply = await self._attempt(request)
        except RateLimited as error:
            self._throttle.refused(started, error.retry_after)
            raise
        self._throttle.let_through(started)
        return reply

    async def _attempt(self, request: Request) -> Reply | None:
        """Send a request once. Return None if it was adapted to the model, and should go again."""
        body = self.adapter.apply(request.body)
        if "openrouter.ai" in self.endpoint.address:
            # Otherwise OpenRouter drops the parameters that a provider lacks, logprobs included.
            body = {"provider": {"require_parameters": True}, **body}

        started = time.monotonic()
        response = await self._post(request.path, with_image_data(body))
        seconds = round(time.monotonic() - started, 3)
        reply = read_reply(response.data, request, sent=body, prices=self._prices, seconds=seconds)
        if reply is None:
            self._adapt_or_raise(body, response)
        return reply and self.scrub_reply(reply)

    async def _post(self, path: str, body: dict[str, Any]) -> Response:
        connection = next(self._rotation)
        try:
            # The library's own timeout starts again with each byte, and gateways send filler.
            async with asyncio.timeout(self._timeout):
                # Posting the body as it is skips the library's checks and models, which take most
                # of its time.
                text = await connection.post(path, body=body, cast_to=str)
            response = Response(200, self.read_body(text))
        except openai.APIStatusError as error:
            data = self.read_body(error.response.text)
            response = Response(error.status_code, data, retry_after(error.response.headers))
        except TimeoutError:
            raise Lost(
                f"timed out: no reply from {self.endpoint.address} in {self._timeout:g} s",
                advice=Message(
                    "For a slow server, raise ",
                    Option("timeout"),
                    " or lower ",
                    Option("concurrency"),
                ),
            ) from None
        except openai.APIConnectionError as error:
            reason = str(error.__cause__ or "") or error.message.rstrip(".")
            cause = f"cannot reach {self.endpoint.address} ({self.scrub(reason)})"
            was_sent = isinstance(error.__cause__, httpx2.ReadError | httpx2.RemoteProtocolError)
            if self._has_answered and was_sent:
                raise Lost(cause) from None
            if self._has_answered or isinstance(error, openai.APITimeoutError):
                raise TransientError(cause) from None
            advice = Message("Check that the server is running, and ", Option("base_url"))
            raise RequestFailed(cause, advice=advice, fatal=True) from None
        self._has_answered = True
        return response

    def _adapt_or_raise(self, body: dict[str, Any], response: Response) -> None:
        """Handle a response that has no completion. Return only if the request was adapted."""
        error = read_error(response)
        message = self.scrub(error.message).rstrip(".")
        cause = f"HTTP {error.status} from {self.endpoint.address}: {message}"
        if images_in(body) and NO_IMAGES.search(error.message):
            # Whatever the status, neither a wait nor another parameter will help.
            advice = "Use a model that does. The request is never sent without them"
            raise RequestFailed(f"{body['model']} takes no images ({cause})", advice=advice)
        refusal = Refusal(body, error.message, error.parameter)
        if error.is_about_parameters and self.adapter.adapt(refusal):
            return

        hint = hint_if_fatal(error, body, self.endpoint)
        if hint:
            failure = BatchOnly if error.is_batch_only else RequestFailed
            raise failure(cause, advice=hint, fatal=True)
        wait = response.retry_after
        if wait and wait > _MAX_WAIT:
            raise RequestFailed(f"{cause}. It asks for a wait of {wait:,.0f} s", fatal=True)
        if error.is_rate_limit:
            raise RateLimited(cause, retry_after=wait)
        if error.may_be_billed:
            raise Lost(cause)
        if error.is_transient:
            raise TransientError(cause, retry_after=wait)
        raise RequestFailed(cause)


def _back_off(retries: int) -> float:
    """Return the seconds to wait after a fault, for a request that was retried so often before."""
    longest: float = min(FIRST_WAIT * 2 ** min(retries, 20), _MAX_WAIT)
    return longest * random.uniform(0.5, 1)


def parse_body(text: str) -> Any:
    """Parse JSON into values that the store can hold. Text that is not JSON is returned as is."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return text
    may_have_surrogates = "\\ud" in text.lower()
    return replace_surrogates(data) if may_have_surrogates else data


def _connect(endpoint: Endpoint, timeout: float, tls: ssl.SSLContext) -> openai.AsyncOpenAI:
    if endpoint.address == OPENAI and endpoint.arguments["api_key"] == NO_KEY:
        raise RejudgeError(
            "There is no API key. Set OPENAI_API_KEY, or name another server with ",
            Option("base_url"),
            ".",
        )
    is_azure = "azure_endpoint" in endpoint.arguments
    client_class = openai.AsyncAzureOpenAI if is_azure else openai.AsyncOpenAI
    # This is for the Batch API. A model's request has its own deadline, which must come first.
    timeouts = openai.Timeout(timeout + _CONNECT_TIMEOUT, connect=_CONNECT_TIMEOUT)
    arguments: dict[str, Any] = endpoint.arguments | {"timeout": timeouts}
    pool = openai.DefaultAsyncHttpxClient(verify=tls)
    with openai_variables_hidden():
        connection: openai.AsyncOpenAI = client_class(**arguments, max_retries=0, http_client=pool)
    return connection
