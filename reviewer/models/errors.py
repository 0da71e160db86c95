"""The ways in which asking a model fails."""

import re

from reviewer.errors import StepError
from reviewer.util.text import squeeze, trim

_FIXES = {
    401: "check the API key",
    403: "check that the key may use this model",
    404: "check the model's id and the server's address",
    429: "wait, or lower reviewer.concurrency",
    503: "run it again later, or choose another --model",
    529: "run it again later, or choose another --model",
}


class UnusableReply(Exception):
    """Cut off, or not in the schema. The model is told why, and asked once more."""


class Refusal(UnusableReply):
    def __init__(self, category: str, *, is_flagged: bool = False) -> None:
        """A prompt that the vendor has flagged must not be sent to the same model again."""
        self.is_flagged = is_flagged
        super().__init__("the model refused" + (f" ({category})" if category else ""))


class Unreachable(StepError):
    """No connection could be made."""


class BrokenReply(StepError):
    """The connection was lost, or went silent, before the reply was complete."""


class PromptCut(StepError):
    """The server dropped part of the prompt and answered anyway."""


class ServerError(StepError):
    """An error status, or an error inside a reply that began with 200."""

    def __init__(self, status: int, message: str, retry_after: float | None = None) -> None:
        self.status, self.message, self.retry_after = status, message, retry_after
        super().__init__(f"the server answered {status}: {self.summary}", self._fix())

    @property
    def summary(self) -> str:
        return squeeze(trim(self.message, 300))

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.message, re.IGNORECASE))

    @property
    def is_bad_request(self) -> bool:
        """Whether leaving out a part of the request might help."""
        known = self.is_overflow or self.is_spend_limit or self.needs_retention
        return self.status in (400, 404, 422, 501) and not (known or self.needs_responses_api)

    @property
    def needs_responses_api(self) -> bool:
        return self.status in (400, 404) and self.mentions(r"v1/responses|Responses API")

    @property
    def is_overflow(self) -> bool:
        return self.mentions(r"context[ _](length|size|window|limit)|too long")

    @property
    def is_spend_limit(self) -> bool:
        return self.mentions(r"insufficient_quota|spend[ _](limit|cap)|usage limit|credit balance")

    @property
    def needs_retention(self) -> bool:
        return self.status in (400, 403) and self.mentions(r"retention|data[ _]sharing")

    def _fix(self) -> str:
        if self.is_overflow:
            return "set reviewer.context_tokens in the policy to the model's context size"
        if self.is_spend_limit:
            return "raise the account's spending limit, or choose another --model"
        if self.needs_retention:
            return "choose a --model that your organisation's data retention allows"
        if self.needs_responses_api:
            return 'set reviewer.openai_api = "responses" in the policy'
        if self.status == 400 and self.mentions(r"max_\w*tokens"):
            return "set reviewer.output_tokens in the policy to the model's limit"
        return _FIXES.get(self.status, "")
