"""Tokens, money and time, counted across every model of a review."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from reviewer.errors import StepError
from reviewer.findings import Usage
from reviewer.models.choice import ModelId
from reviewer.models.provider import Tokens
from reviewer.policy.schema import Reviewer


def estimate_tokens(text: str) -> int:
    """On the high side: code with line numbers comes to about three bytes a token."""
    return len(text.encode(errors="replace")) // 3 + 1


class Budget:
    def __init__(self, settings: Reviewer) -> None:
        self._settings = settings
        self._deadline: float | None = None
        self._usage: dict[ModelId, Usage] = {}
        self._tokens = 0
        self._usd = 0.0
        self._lock = Lock()

    @property
    def usage(self) -> tuple[Usage, ...]:
        return tuple(self._usage[model] for model in sorted(self._usage))

    def seconds_left(self) -> float:
        """The clock starts with the first call, so a slow suite does not use it up."""
        if self._deadline is None:
            self._deadline = time.monotonic() + self._settings.max_seconds
        if (left := self._deadline - time.monotonic()) <= 0:
            raise self.spent("max_seconds")
        return left

    def close(self) -> None:
        self._deadline = 0

    def spent(self, key: str) -> StepError:
        cause = f"the budget is spent (reviewer.{key} = {getattr(self._settings, key):,})"
        return StepError(cause, "raise it in the policy")

    @contextmanager
    def reserved(self, model: ModelId, input_tokens: int) -> Iterator[None]:
        """Hold a call's input against the budget, so that calls side by side cannot overrun it."""
        usd = self._cost(model, Tokens(input=input_tokens)) or 0
        with self._lock:
            if self._tokens + input_tokens > self._settings.max_tokens:
                raise self.spent("max_tokens")
            if self._usd + usd > self._settings.max_usd:
                raise self.spent("max_usd")
            self._tokens += input_tokens
            self._usd += usd
        try:
            yield
        finally:
            with self._lock:
                self._tokens -= input_tokens
                self._usd -= usd

    def charge(self, model: ModelId, tokens: Tokens, estimate: int) -> None:
        """`estimate` counts against the budget when the server reports no usage."""
        usd = self._cost(model, tokens) if tokens.input else None
        with self._lock:
            self._tokens += tokens.input + tokens.output or estimate
            self._usd += usd or 0
            old = self._usage.get(model) or Usage(model=str(model), cost_usd=0)
            self._usage[model] = old.but(
                calls=old.calls + 1,
                input_tokens=old.input_tokens + tokens.input,
                output_tokens=old.output_tokens + tokens.output,
                cost_usd=None if usd is None or old.cost_usd is None else old.cost_usd + usd,
            )

    def count_cached(self, model: ModelId) -> None:
        with self._lock:
            old = self._usage.get(model) or Usage(model=str(model), cost_usd=0)
            self._usage[model] = old.but(cached_calls=old.cached_calls + 1)

    def _cost(self, model: ModelId, tokens: Tokens) -> float | None:
        if price := self._settings.prices.get(model.name):
            read = price.input if price.cache_read is None else price.cache_read
            write = price.input if price.cache_write is None else price.cache_write
            fresh = tokens.input - tokens.cache_read - tokens.cache_write
            cached = tokens.cache_read * read + tokens.cache_write * write
            return (fresh * price.input + cached + tokens.output * price.output) / 1e6
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=tokens.input,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
            output_tokens=tokens.output,
        )
        try:
            priced = genai_prices.calc_price(usage, model.name, provider_id=model.provider)
        except (LookupError, ValueError):
            return None
        return float(priced.total_price)
