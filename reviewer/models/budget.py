"""Tokens, money and time, counted across every model of a review."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Lock

from reviewer.errors import StepError
from reviewer.findings import Usage
from reviewer.models.choice import canonical
from reviewer.models.protocol import Tokens
from reviewer.models.providers import ModelId
from reviewer.policy.schema import Price, Reviewer

# How tokenizers split text before they merge bytes. No token spans two of these pieces.
_PIECE = re.compile(r"(?:[^\w\n]|_)?[^\W\d_]+|\d{1,3}| ?(?:[^\w\s]|_)+\s*|\s+")


def cost(model: ModelId, tokens: Tokens, prices: Mapping[str, Price]) -> float | None:
    """In US dollars. None if the price is unknown."""
    name = canonical(model.name)
    same_model = (price for listed, price in prices.items() if canonical(listed) == name)
    if price := prices.get(model.name) or next(same_model, None):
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
    # The maker's own id, a Bedrock id, a gateway's `maker/model`, and that id without its prefix.
    bare = model.name.rpartition("/")[2].partition("@")[0]
    lookups = [(model.name, None), (model.name, "aws"), (model.name, "openrouter"), (bare, None)]
    for reference, seller in lookups:
        with suppress(LookupError, ValueError):
            return float(genai_prices.calc_price(usage, reference, provider_id=seller).total_price)
    return None


def estimate_tokens(text: str) -> int:
    """A guess for text that no server has counted yet: code takes about three bytes a token."""
    return len(text.encode(errors="replace")) // 3 + 1


def least_tokens(text: str) -> int:
    """A lower bound for any common tokenizer."""
    return len(_PIECE.findall(text))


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
        usd = cost(model, Tokens(input=input_tokens), self._settings.prices) or 0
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
        usd = cost(model, tokens, self._settings.prices) if tokens.input else None
        with self._lock:
            self._tokens += tokens.input + tokens.output or estimate
            self._usd += usd or 0
            old = self._usage.get(model) or Usage(model=str(model), cost_usd=0)
            self._usage[model] = old.replace(
                calls=old.calls + 1,
                input_tokens=old.input_tokens + tokens.input,
                output_tokens=old.output_tokens + tokens.output,
                cost_usd=None if usd is None or old.cost_usd is None else old.cost_usd + usd,
            )

    def count_cached(self, model: ModelId) -> None:
        with self._lock:
            old = self._usage.get(model) or Usage(model=str(model), cost_usd=0)
            self._usage[model] = old.replace(cached_calls=old.cached_calls + 1)
