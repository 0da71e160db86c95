"""The shapes in which a model may answer. None has room for a verdict."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict

from reviewer.findings import Frozen
from reviewer.models.provider import Json
from reviewer.text import trim

WITHHELD = "[an approval was removed here]"

_APPROVAL = (
    r"\bLGTM\b|\blooks? (?:good|great|fine)\b|\bship it\b|\b(?:ready|safe|good|ok) to merge\b"
    r"|\bI approve\b|\b(?:change|PR|plan|patch) is approved\b"
)
_APPROVING_SENTENCE = re.compile(
    rf"(?:^|(?<=[.!?\n]))(?:[^.!?\n]*(?:{_APPROVAL})[^.!?\n]*|\W*approved?\b)(?:[.!?\n]|$)",
    re.IGNORECASE,
)


def approves(text: str) -> bool:
    """Whether a reply that fits no schema was trying to say yes."""
    return bool(re.search(rf"{_APPROVAL}|\bapprov(e|ed|al)\b", text, re.IGNORECASE))


def _prose(text: str) -> str:
    return _APPROVING_SENTENCE.sub(f" {WITHHELD}", trim(text, 3000)).strip()


def _confidence(value: float) -> float:
    if not 0 <= value <= 100:
        raise ValueError("give a probability from 0 to 1")
    return value / 100 if value > 1 else value


Prose = Annotated[str, AfterValidator(_prose)]
"""A model's own words, which a report will show."""
Confidence = Annotated[float, AfterValidator(_confidence)]
Choice = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
"""For a `Literal` field, because some models change the case of an enum's values."""


class Reply(Frozen):
    """Fields must be required and unbounded, with no dicts, to suit every vendor's strict mode."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @classmethod
    def wire_schema(cls) -> Json:
        schema = cls.model_json_schema()
        definitions = schema.pop("$defs", {})

        def plain(node: Any) -> Any:
            if isinstance(node, list):
                return [plain(item) for item in node]
            if not isinstance(node, dict):
                return node
            if "$ref" in node:
                return plain(definitions[node["$ref"].rpartition("/")[2]])
            kept = (key for key, value in node.items() if key != "title" or isinstance(value, dict))
            return {key: plain(node[key]) for key in kept}

        return dict(plain(schema))
