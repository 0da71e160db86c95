"""Choosing reviewers that did not write the change."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from reviewer.errors import StepError, UsageError
from reviewer.policy.schema import Reviewer

# The first of each is the default. The second stands in when the first is the author.
DEFAULTS = {
    "anthropic": ("claude-opus-5-6", "claude-sonnet-5-6"),
    "openai": ("gpt-6.3-astra", "gpt-6.2-sol"),
}
NO_KEY = (
    "no model ran, because no API key is set; try: set ANTHROPIC_API_KEY or OPENAI_API_KEY,"
    " or ask for the facts alone with --no-model"
)
_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "openai": ("OPENAI_API_KEY",),
}
_FAMILIES = {
    "Anthropic": r"claude|opus|sonnet|haiku|fable|mythos|^anthropic$",
    "OpenAI": r"gpt|codex|^o\d|^openai$",
    "Google": r"gemini|gemma",
    "Meta": r"llama",
    "Mistral": r"[a-z]stral|mixtral",
    "Qwen": r"qwen",
    "DeepSeek": r"deepseek",
    "xAI": r"grok",
}


class ModelId(NamedTuple):
    provider: str
    name: str

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"

    @classmethod
    def parse(cls, text: str) -> "ModelId":
        provider, _, name = text.strip().partition(":")
        if provider not in DEFAULTS or not name:
            fix = f"anthropic:{DEFAULTS['anthropic'][0]}, or openai:ID for any compatible server"
            raise UsageError(f"the model {text!r} is not anthropic:ID or openai:ID", fix)
        return cls(provider, name)


def has_key(provider: str) -> bool:
    return any(os.environ.get(name, "").strip() for name in _KEYS[provider])


def require_key(model: ModelId) -> None:
    is_local = model.provider == "openai" and os.environ.get("OPENAI_BASE_URL")
    if not has_key(model.provider) and not is_local:
        variable = _KEYS[model.provider][0]
        raise StepError(f"{variable} is not set", "set it, or ask for the facts with --no-model")


def _canonical(name: str) -> str:
    """`Claude Opus 5.6` and `global.anthropic.claude-opus-5-6-20261221` are one model."""
    name = re.sub(r"\(.*?\)|\[.*?\]", "", name.lower())
    name = re.sub(r"^.*(/|anthropic[.:]|openai:)", "", name)
    name = "-".join(re.findall(r"[a-z]+|\d+", name))
    return re.sub(r"^claude-|(-(20\d{6}|20\d\d-\d\d-\d\d|latest|v-\d+(-\d+)?))+$", "", name)


def _family(name: str) -> str | None:
    plain = _canonical(name)
    return next((family for family, mark in _FAMILIES.items() if re.search(mark, plain)), None)


def _distance(model: ModelId, authors: Sequence[str]) -> int:
    """0 for the author itself, 1 for one of its family, and 2 for any other."""
    if _canonical(model.name) in map(_canonical, authors):
        return 0
    family = _family(model.name)
    return 1 if family and family in map(_family, authors) else 2


def choose(asked: Sequence[str], authors: Sequence[str], settings: Reviewer) -> list[ModelId]:
    """The models asked for, else the default furthest from the author, else none: no key is set."""
    models = list(dict.fromkeys(map(ModelId.parse, asked or settings.models)))
    if not models:
        offered = [ModelId(p, name) for p in DEFAULTS if has_key(p) for name in DEFAULTS[p]]
        models = sorted(offered, key=lambda model: -_distance(model, authors))[:1]
    own = [model for model in models if _distance(model, authors) == 0]
    if not own or settings.allow_same_model:
        return models
    # A team's list serves every author, so the others on it carry on.
    if not asked and len(own) < len(models):
        return [model for model in models if model not in own]
    raise UsageError(
        f"{own[0]} is the author, and a model is a poor critic of its own work",
        "choose another --model, or set reviewer.allow_same_model in the policy",
    )


def independence(models: Sequence[ModelId], authors: Sequence[str]) -> str:
    def relation(model: ModelId) -> str:
        distance = _distance(model, authors)
        exact = all(re.search(r"\d", author) for author in authors)
        if distance == 0:
            return "the author itself, as the policy allows"
        if distance == 1:
            return "same family, " + ("another model" if exact else "and it may be the same model")
        if _family(model.name) and all(map(_family, authors)):
            return "another family"
        return "another model" if exact else "the model behind the author is unknown"

    if not authors:
        names = " and ".join(map(str, models))
        return f"Reviewer: {names}; author unknown, so they may be the same model."
    reviewers = "; ".join(f"{model} ({relation(model)})" for model in models)
    return f"Author: {', '.join(authors)}. Reviewer: {reviewers}."
