"""The defect search: one model, one part of the diff, and no word from the author."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from reviewer.argue.parts import Part
from reviewer.change import Change
from reviewer.findings import Finding, Outcome, Severity
from reviewer.models import Choice, Confidence, Conversation, Model, Prose, Reply, Tool, prompt
from reviewer.models.budget import estimate_tokens
from reviewer.models.conversation import output_room
from reviewer.policy import Policy
from reviewer.policy.schema import matches
from reviewer.text import squeeze, stable, trim

Kind = Literal[
    "logic", "boundary", "error-handling", "concurrency", "state", "api-break", "security", "rule"
]

_STATIC = ("lint", "types", "security", "reviewer")
# A failing test's values may be a time, a random token, or a path that pytest has shortened.
_VARYING = re.compile(r"\.\.\.|\d{4}|\d\.\d\d|(?=[a-f]*\d)[0-9a-f]{8}")


class Claim(Reply):
    path: str
    line: int
    quote: str
    """One to three whole lines of that file, copied exactly, without line numbers."""
    defect: Prose
    """One or two sentences: what goes wrong, and why."""
    trigger: Prose
    """The concrete input or sequence of events, with the right result and the actual one."""
    kind: Annotated[Kind, Choice]
    severity: Annotated[Severity, Choice]
    confidence: Confidence
    """The probability, from 0 to 1, that the maintainer would fix this before merging."""
    test: str
    """A whole pytest file that fails because of this defect, or ""."""
    fails_with: str
    """The class of the exception that the test ends in, such as AssertionError or TypeError."""


class Objections(Reply):
    findings: list[Claim]


def describe(finding: Finding) -> str:
    """A finding in one line of a prompt."""
    place = f" {finding.place}" if finding.place else ""
    message = squeeze(stable(finding.message))
    if finding.source not in _STATIC and (start := re.search(r": | \(", message)):
        words = ("..." if _VARYING.search(w) else w for w in message[start.end() :].split(" "))
        message = message[: start.end()] + " ".join(words)
    return f"[{finding.source}/{finding.rule}]{place}: {trim(message, 400)}"


@dataclass(frozen=True)
class Brief:
    """What the search is told. Nothing here may depend on who made the change, when or where."""

    change: Change
    policy: Policy
    facts: Outcome
    tools: Sequence[Tool]

    @cached_property
    def system(self) -> str:
        return prompt("search_system", tools=[tool.name for tool in self.tools])

    @cached_property
    def diff_room(self) -> int:
        """The tokens of diff that one part may have, leaving room for all else."""
        settings = self.policy.reviewer
        schemas = str([Objections.wire_schema(), [tool.spec for tool in self.tools]])
        rules = str(self._rules([file.path for file in self.change.files]))
        fixed = estimate_tokens(self.system + schemas + rules)
        free = settings.context_tokens - output_room(settings) - fixed
        return min(settings.part_tokens, max(free // 2, 200))

    def request(self, part: Part) -> str:
        paths = part.paths
        changed = {file.path for file in self.change.files}
        # A part hears nothing about the other parts' lines, so their edits leave it cached.
        relevant = [
            describe(finding)
            for finding in self.facts.findings
            if finding.rule != "flaky-test"
            and (finding.path in paths or finding.path not in changed)
        ]
        # Shards are how the suite was run, not what it found.
        statuses = sorted({f"{check.name}: {check.status}" for check in self.facts.checks})
        share = self.diff_room // 4
        return prompt(
            "search",
            statuses=statuses,
            facts=_within(relevant, share),
            rules=self._rules(paths),
            others=_within(sorted(changed - set(paths)), share // 4) if len(changed) <= 30 else "",
            is_whole=changed == set(paths),
            diff=part.text,
        )

    def _rules(self, paths: Sequence[str]) -> list[str]:
        tip, rules = self.change.tip, list(self.policy.rules)
        for file in self._rule_files:
            folder = posixpath.dirname(file)
            is_listed = file in self.policy.rule_files
            if is_listed or not folder or any(path.startswith(f"{folder}/") for path in paths):
                rules.append(f"From {file}:\n{tip.text(file)}")
        return rules

    @cached_property
    def _rule_files(self) -> list[str]:
        return [path for path in self.change.tip.files if matches(self.policy.rule_files, path)]


def _within(lines: Iterable[str], tokens: int) -> str:
    kept, left_out = [], 0
    for line in lines:
        tokens -= estimate_tokens(line)
        if tokens >= 0:
            kept.append(line)
        else:
            left_out += 1
    return "\n".join(kept + ([f"(and {left_out} more)"] if left_out else []))


def search(model: Model, brief: Brief, part: Part) -> list[Claim]:
    conversation = Conversation(model, brief.system, Objections, brief.tools)
    return conversation.ask(brief.request(part)).findings
