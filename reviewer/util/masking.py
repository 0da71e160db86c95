"""Finding secrets with detect-secrets' patterns, and keeping them out of prompts and reports.

Only the detectors' patterns are used, so nothing is ever verified over the network.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cache
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from reviewer.util.credentials import MODEL_KEYS, OUR_CREDENTIALS

M = TypeVar("M", bound=BaseModel)

MASK = "[masked secret]"

# These match ordinary text too, such as a test database's address or a constant's name.
_LOOSE = (
    "ArtifactoryDetector",
    "BasicAuthDetector",
    "JwtTokenDetector",
    "TelegramBotTokenDetector",
)
_KEYWORD = re.compile(r"key|pass|pwd|secret|token|contrase", re.IGNORECASE)
_ASSIGNED = re.compile(
    r"""(?:(?:secret|token|password|api_?key)["']?\s*[:=]\s*["']"""
    r"|^[^A-Za-z]*(?:export )?[A-Z_]*(?:SECRET|TOKEN|PASSWORD|_KEY)="
    r"|(?:secret|token|password|api_?key): )"
    r"""((?=[\w+/=!@#%^&*~-]*\d)[\w+/=!@#%^&*~-]{12,})(?:["']|\s*$)""",
    re.IGNORECASE,
)
_KEY_BODY = re.compile(
    r"(?<=PRIVATE KEY-----).{40,20000}?(?=-----END|PRIVATE KEY-|\Z)"
    # One line of a key, after a line number or a quote. Unbounded, this takes cubic time.
    r"|^[^A-Za-z_\n]{0,100}?[A-Za-z0-9+/]{64}[^\w\n]{0,100}$",
    re.DOTALL | re.MULTILINE,
)
# pytest prints the two ends of a long value.
_SHORTENED = re.compile(r"(?<![\w+/-])([\w+/-]+)\.\.\.([\w+/-]+)")
_RANDOM = re.compile(r"(?=.*\d)[A-Za-z0-9+=]{16,}")
_SHORT_WORD = re.compile(r"[A-Z]?[a-z]{1,11}|[A-Z]{1,11}")
# Such as `config.settings.test`, `eu-west-1` or `http://localhost:8000`.
_WORDS = re.compile(
    r"(?:[./:~]\d{1,5}\b|[./:~_-]|(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|\d{1,3})(?![^\W_]))++"
)
_ENTRY_POINT = re.compile(r"[a-z_]+(?:(?:\.[a-z_]+)+:[A-Za-z_.]+|:[a-z_]*(?:main|cli|app|run))")
_TOKEN_TAIL = re.compile(r"[\w-]*")
_PASSWORD = re.compile(r"://[^:/@\s]*:([^@\s]+)@")
_SETTING = re.compile(
    r"""\b(\w+)["']?[ \t]*[:=][ \t]*"""
    r"""(?:"([^"\n]*)"|'([^'\n]*)'|(?=([^\s"'{\[].{0,999}?)(?: +#|\r?$)))""",
    re.MULTILINE,
)
_WINDOW, _OVERLAP = 2400, 600
# The detectors that ignore case are the slow ones. None matches text that lacks this.
_HINT = re.compile(r"(?:key|pw|pass|token).{0,24}[\w/+-]{24}|xox|slack|cloudant|softlayer")


class Secret(NamedTuple):
    kind: str
    value: str
    certain: bool
    """It has the shape of one issuer's credential, and is not just assigned to a telling name."""


@cache
def _detectors() -> tuple[list[tuple[str, re.Pattern[str], bool]], Any]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    classes: dict[str, Any] = get_mapping_from_secret_type_to_class()
    patterns = [
        (kind, pattern, plugin.__name__ not in _LOOSE)
        for kind, plugin in sorted(classes.items())
        for pattern in getattr(plugin, "denylist", ())
        if plugin.__name__ != "IPPublicDetector"
    ]
    return [*patterns, ("API Key", MODEL_KEYS, True)], classes["Secret Keyword"]()


def find_secrets(line: str, *, guess: bool = True) -> list[Secret]:
    """Without `guess`, only the secrets that are `certain`."""
    found: dict[str, Secret] = {}
    # Some patterns are quadratic, so a very long line is read in overlapping windows.
    for start in range(0, max(len(line) - _OVERLAP, 1), _WINDOW):
        for secret in _scan(line[start : start + _WINDOW + _OVERLAP], guess):
            if not any(secret.value in known for known in found):
                found[secret.value] = secret
    return list(found.values())


def is_bulk(lines: Iterable[str]) -> bool:
    """So much text is data, and patterns that only guess would take a minute on it."""
    return sum(map(len, lines)) > 256 * 2**10


def secrets_on_lines(lines: Sequence[str]) -> Iterator[tuple[int, Secret]]:
    """The secrets of one file's lines, each with the index of its line."""
    guess = not is_bulk(lines)
    for start in range(0, len(lines), 100):
        block = lines[start : start + 100]
        if guess or find_secrets("\n".join(block), guess=False):
            for index, line in enumerate(block, start):
                yield from ((index, secret) for secret in find_secrets(line, guess=guess))


def _scan(text: str, guess: bool) -> Iterator[Secret]:
    if len(text) < 12:
        return
    # Some patterns take cubic time on a long run of spaces.
    text = re.sub(r"\s\s{8,}", " ", text)
    patterns, keywords = _detectors()
    passed_over = 0 if _HINT.search(text.lower()) else int(re.IGNORECASE)
    for kind, pattern, certain in patterns:
        if not (certain or guess) or pattern.flags & passed_over:
            continue
        for match in pattern.finditer(text):
            captured = max((group or "" for group in match.groups()), key=len, default="")
            tail = _TOKEN_TAIL.match(text, match.end())
            whole = (match[0] + (tail[0] if tail else "")).strip(" =:\"'")
            is_password = kind == "Basic Auth Credentials"
            value = captured if is_password or len(captured) >= 20 else whole
            if not _is_placeholder(value):
                yield Secret(kind, value, certain)
    if guess and _KEYWORD.search(text):
        for value in (*keywords.analyze_string(text), *_ASSIGNED.findall(text)):
            if len(value) >= 8 and " " not in value and not _is_placeholder(value):
                yield Secret("Secret Keyword", value, False)


def _is_placeholder(value: str) -> bool:
    is_code = bool(_ENTRY_POINT.fullmatch(value))
    return is_code or value.startswith(("{", "<", "$", "%")) or len(set(value)) < 4


def secret_values(name: str, value: str) -> list[str]:
    """What to mask of a granted setting. An ordinary value, such as `development`, stays."""
    is_telling = bool(_KEYWORD.search(f"{name} {value}"))
    if _SHORT_WORD.fullmatch(value) or (_WORDS.fullmatch(value) and not is_telling):
        return []
    # A driver's error may quote the password of a database's address alone.
    passwords = [p for p in _PASSWORD.findall(value) if not _SHORT_WORD.fullmatch(p)]
    return [text for text in (value, *passwords) if len(text) >= (6 if is_telling else 8)]


def secrets_in_file(text: str, *, only_telling: bool) -> Iterator[str]:
    """From `NAME=value`, `name: value` and `"name": "value"`, or a file that is one value."""
    if len(words := text.split()) == 1:
        yield from secret_values("", words[0])
    for name, *forms in _SETTING.findall(text):
        value = "".join(forms).strip()
        if _KEYWORD.search(name) or _PASSWORD.search(value) or not only_telling:
            yield from secret_values(name, value)


class Masker:
    """Masks what looks like a secret in place, and the known ones wherever they turn up."""

    def __init__(self, texts: Iterable[Sequence[str]] = (), granted: Iterable[str] = ()) -> None:
        """`texts` are files' lines to search. `granted` are secrets that the tests can read."""
        # A `certain` secret in bulk data is masked by its shape, wherever it turns up.
        lines = (line for text in texts if not is_bulk(text) for line in text)
        values = {secret.value for line in lines for secret in find_secrets(line)}
        # A plain word that is assigned to `password` would otherwise vanish from all the code.
        values = {value for value in values if re.search(r"\d", value) or len(value) >= 24}
        values |= {value for name, value in os.environ.items() if OUR_CREDENTIALS.fullmatch(name)}
        self._known = _longest_first({*granted, *(value for value in values if len(value) >= 8)})

    def __call__(self, text: str) -> str:
        text = _KEY_BODY.sub(lambda body: re.sub(r"[A-Za-z0-9+/=]{16,}", MASK, body[0]), text)
        for value in self._known:
            text = text.replace(value, MASK)
        lines = [(line, find_secrets(line)) for line in text.split("\n")]
        values = [*self._known, *(s.value for _, found in lines for s in found if s.certain)]

        def hide(ends: re.Match[str]) -> str:
            is_secret = any(len(e) >= 6 and e in value for e in ends.groups() for value in values)
            return MASK if is_secret else ends[0]

        return _SHORTENED.sub(hide, "\n".join(_mask_line(*line) for line in lines))

    def apply(self, model: M) -> M:
        """A copy with every text masked, however deep it lies."""
        data = model.model_dump()
        # What one text names as a token may stand bare in the next, as an argument.
        lines = (line for text in _texts(data) for line in text.split("\n"))
        named = (s.value for line in filter(_KEYWORD.search, lines) for s in find_secrets(line))
        wider = copy(self)
        wider._known = _longest_first({*self._known, *filter(_RANDOM.fullmatch, named)})
        return model.model_validate(wider._deep(data))

    def _deep(self, value: object) -> object:
        if isinstance(value, dict):
            return {key: self._deep(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._deep(item) for item in value]
        return self(value) if isinstance(value, str) else value


def _longest_first(values: Iterable[str]) -> list[str]:
    return sorted(values, key=lambda value: (-len(value), value))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _mask_line(line: str, secrets: list[Secret]) -> str:
    for secret in secrets:
        if secret.kind == "Basic Auth Credentials":
            line = line.replace(f":{secret.value}@", f":{MASK}@")
        elif secret.kind != "Private Key":
            # The last place, because the name that it is assigned to may spell the same.
            before, found, after = line.rpartition(secret.value)
            line = before + MASK + after if found else line
    return line
