"""The words of a plan that are names of files or symbols, going by their shape."""

import keyword
import re
from collections.abc import Iterator
from typing import NamedTuple

_LONGEST = 200
_ADDRESS = re.compile(r"\b\w{2,10}://\S+|(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.]+")
_WORD = re.compile(r"[\w./\\-]+(?:\(\)?)?")
_SPAN_OR_WORD = re.compile(rf"(?<!`)`([^`\n]+)`(?!`)|{_WORD.pattern}")
_FILE = re.compile(
    r"[\w-]\.(pyi?|pyx|ipynb|toml|cfg|ini|conf|env|lock|txt|md|rst|json|ya?ml|xml|csv|sql|proto|sh"
    r"|tf|html|css|j2|[jt]sx?|go|rs|java|rb|cpp|[ch])$"
    r"|(^|/)(\.[A-Za-z][\w.-]+|(Docker|Make|Proc|Pip|Jenkins)file)$"
)
_DOTTED = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")
_CODE_LIKE = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w\w\.\w\w")
_CUE = re.compile(
    r"\b(?:add|create|new|introduce|write|define|implement|into|(?:to|with)(?= `?$)"
    r"|(?P<exists>existing|current|currently|already|today|reuse|extend|modify|update|edit|change"
    r"|replace|remove|delete|rename|refactor|move))s?\b",
    re.IGNORECASE,
)
_IS_THERE = re.compile(r"[`()]*,? (which |that )?(is |are )?(already|currently|exists|today)\b")
_IS_NEW = re.compile(r"[`()]* \(new\b")


class Mention(NamedTuple):
    text: str
    is_path: bool
    certain: bool
    """Else it may be prose, like `and/or` or `Schema`, and counts only if the code has it."""


def mentions(text: str) -> list[Mention]:
    """In order of appearance, each once."""
    found: dict[str, Mention] = {}
    for mention in _scan(_ADDRESS.sub(" ", text)):
        if mention.certain or mention.text not in found:
            found[mention.text] = mention
    return list(found.values())


def _scan(text: str) -> Iterator[Mention]:
    for match in _SPAN_OR_WORD.finditer(text):
        span = match[1] or ""
        # A span of several words is a command or an expression, and not all of them are names.
        is_quoted = bool(span) and " " not in span.partition("(")[0].strip()
        for index, raw in enumerate(_WORD.findall(match[0])):
            word = raw.replace("\\_", "_").replace("\\", "/").rstrip("().-").lstrip("-")
            word = re.sub(r"^\.{1,2}/|^\.{2,}", "", word)
            if not span and not re.fullmatch(r"__\w+__", word):
                word = re.sub(r"^_(.+)_$", r"\1", word)  # emphasis
            is_call = raw.endswith("()") or (raw.endswith("(") and (bool(span) or "." in word))
            if re.search(r"[^\W\d_]", word) and len(word) <= _LONGEST:
                yield from _classify(word, is_call or (is_quoted and index == 0), is_call)


def _classify(word: str, is_code: bool, is_call: bool) -> Iterator[Mention]:
    if _FILE.search(word) and not is_call:
        yield Mention(word, True, True)
        return
    if "/" in word and not is_call:
        is_route = word.startswith("/")
        is_certain = not is_route and (is_code or word.endswith("/"))
        yield Mention(word.rstrip("/"), True, is_certain)
        if is_certain or is_route:
            return
    # As in "log_in/log_out" and "_CACHE-backed".
    parts = re.split(r"[/-]", word.lstrip("."))
    for part in parts:
        if _DOTTED.fullmatch(part) and len(part) > 1 and not keyword.iskeyword(part):
            is_certain = (is_code and len(parts) == 1) or bool(_CODE_LIKE.search(part))
            if is_certain or part[0].isupper():
                yield Mention(part, False, is_certain)


def called_existing(text: str, name: str) -> int | None:
    """The first line that speaks of a name as one that the code has. None if the plan makes it.

    The word that decides is the last one before the name in its sentence, as in "extend `Cart`".
    """
    first, heading = None, ""
    for number, line in enumerate(text.split("\n"), 1):
        heading = line if line.startswith("#") else heading
        for match in re.finditer(rf"(?<![\w./]){re.escape(name)}(?!\w)", line):
            before = re.sub(r"`[^`]*`", "", re.split(r"[.;] ", line[: match.start()])[-1])
            cues = list(_CUE.finditer(before)) or list(_CUE.finditer(heading))
            after = line[match.end() :]
            if _IS_NEW.match(after):
                return None
            if _IS_THERE.match(after) or (cues and cues[-1]["exists"]):
                first = first or number
            elif cues:
                return None
    return first
