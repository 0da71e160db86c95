"""Removing enthusiasm and appeals to authority from a plan. A model only marks the sentences."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Annotated, Literal, NamedTuple

from markdown_it import MarkdownIt

from reviewer.errors import StepError
from reviewer.findings import Section, StepResult
from reviewer.models import Choice, Conversation, Model, Reply, prompt
from reviewer.plan.document import Plan
from reviewer.plan.mentions import mentions
from reviewer.util.text import count, squeeze

# "One" counts unless it is plainly a pronoun, as in "no one" and "one of the best".
_NUMBER_OR_CODE = re.compile(
    r"[\d`]|/\w|\b(zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twice|half"
    r"|(thir|four|fif|six|seven|eigh|nine)teen|(twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|(dozen|hundred|thousand|million|billion)s?)\b|(?<!\bno )(?<!\bthe )(?<!\bthis )\bone (?!of)",
    re.IGNORECASE,
)
# A plan may be plain text, so indented lines and HTML are read as prose too.
_MARKDOWN = MarkdownIt().disable(["code", "html_block", "reference", "inline"])
_MARKERS = re.compile(r"\s*(?:>\s*|(?:#{1,6}|[-*+•]|\d+[.)]|\[[ xX]\])\s+)*")
_LABEL = re.compile(r"[*_]*[A-Z][\w -]{0,24}[*_]*:")
_END = re.compile(
    r"(?<!\b\w\.\w)(?<!\b[DM]r)(?<!\bMs)(?<!\bvs)(?<!\betc)(?<![.!?…])[.!?…]+[\"'”)*_]*(?=\s)"
    r"|[\u3002\uff01\uff1f]+"
)


class Sentence(NamedTuple):
    start: int
    end: int
    line: int
    text: str
    is_heading: bool


def sentences(text: str) -> list[Sentence]:
    """Code blocks and tables have none. A list's bullet or number is no part of its sentence."""
    found = []
    for start, stop, is_heading in _paragraphs(text):
        for end in [*(match.end() for match in _END.finditer(text, start, stop)), stop]:
            if (words := text[start:end]).strip():
                first = end - len(words.lstrip())
                line = text.count("\n", 0, first) + 1
                found.append(Sentence(first, end, line, squeeze(words), is_heading))
            start = end
    return found


def _paragraphs(text: str) -> Iterator[tuple[int, int, bool]]:
    """The start and end of each stretch of prose, and whether it is a heading."""
    lines = text.split("\n")
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    for opening, content in pairwise(_MARKDOWN.parse(text)):
        if content.type != "inline" or not content.map:
            continue
        stretches: list[tuple[int, int]] = []
        for number in range(*content.map):
            markers = _markers(lines[number])
            words = lines[number][len(markers) :].rstrip()
            if words.startswith("|") or not re.search(r"\w", words):
                continue
            start = offsets[number] + len(markers)
            end = start + len(words)
            # Markdown joins these to the line above, but they read as lines of their own.
            is_new = markers.strip("> \t") or _LABEL.match(words)
            if stretches and not is_new and text.count("\n", stretches[-1][1], start) == 1:
                start = stretches.pop()[0]
            stretches.append((start, end))
        yield from ((start, end, opening.type == "heading_open") for start, end in stretches)


def _markers(line: str) -> str:
    match = _MARKERS.match(line)
    return match[0] if match else ""


def without(text: str, unwanted: Iterable[Sentence]) -> str:
    """Every other word stays on its line, so the lines that a report cites are the file's."""
    kept = text
    for sentence in sorted(unwanted, reverse=True):
        breaks = "\n" * text.count("\n", sentence.start, sentence.end)
        kept = kept[: sentence.start] + breaks + kept[sentence.end :].lstrip(" \t")
    return "\n".join(
        new if new == old else "" if _markers(new) == new else new.rstrip()
        for old, new in zip(text.split("\n"), kept.split("\n"), strict=True)
    )


class Mark(Reply):
    sentence: int
    """The sentence's number."""
    kind: Annotated[Literal["enthusiasm", "authority"], Choice]


class Marks(Reply):
    marks: list[Mark]


@dataclass(frozen=True)
class NeutralPlan:
    plan: Plan
    """What the critic is shown."""
    outcome: StepResult
    sections: tuple[Section, ...] = ()


def strip_framing(model: Model, plan: Plan, known: Collection[str]) -> NeutralPlan:
    """`known` are the plan's words that the repository defines, such as a class called `Cart`."""
    found = sentences(plan.text)
    try:
        marked = _mark(model, found)
        removed = {s: kind for s, kind in marked.items() if not _names_something(s.text, known)}
        if removed and all(s in removed or s.is_heading for s in found):
            raise StepError("it marked every sentence")
    except StepError as error:
        # The critique loses a safeguard, but nothing goes unread, so it is not incomplete.
        why = error.cause.partition("\n")[0]
        summary = f"the first pass failed, so the critic saw the whole plan ({why})"
        return NeutralPlan(plan, StepResult.of("framing", "skipped", summary))
    summary = f"{count(len(removed), 'sentence')} of enthusiasm or authority removed"
    kept = {sentence: kind for sentence, kind in marked.items() if sentence not in removed}
    lists = {
        "Removed before the critic saw the plan": removed,
        "Marked, but kept because they name a file, symbol or number": kept,
    }
    sections = tuple(
        Section(title=title, items=tuple(f"line {s.line}, {k}: {s.text}" for s, k in kinds.items()))
        for title, kinds in lists.items()
        if kinds
    )
    neutral = replace(plan, text=without(plan.text, removed))
    return NeutralPlan(neutral, StepResult.of("framing", "pass", summary), sections)


def _mark(model: Model, found: list[Sentence]) -> dict[Sentence, str]:
    if not found:
        return {}
    numbered = dict(enumerate(found, 1))
    listing = "\n".join(f"[{number}] {sentence.text}" for number, sentence in numbered.items())
    conversation = Conversation(model, prompt("plan_framing_system"), Marks)
    marks = conversation.ask(prompt("plan_framing", sentences=listing)).marks
    if any(mark.sentence not in numbered for mark in marks):
        raise StepError("it marked a sentence that does not exist")
    return dict(sorted((numbered[mark.sentence], mark.kind) for mark in marks))


def _names_something(sentence: str, known: Collection[str]) -> bool:
    return bool(_NUMBER_OR_CODE.search(sentence)) or any(
        mention.certain or mention.text in known for mention in mentions(sentence)
    )
