"""What the defect search is told."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from reviewer.change import Change
from reviewer.findings import CheckResult, Finding, StepResult
from reviewer.model_review.search.parts import Part
from reviewer.models import Reply, Tool, prompt
from reviewer.models.budget import estimate_tokens
from reviewer.models.conversation import output_room
from reviewer.policy import Policy
from reviewer.policy.schema import matches
from reviewer.util.text import squeeze, stable, trim

_STATIC = ("lint", "types", "security", "reviewer")
# A failing test's values may be a time, a random token, or a path that pytest has shortened.
_VARYING = re.compile(r"\.\.\.|\d{4}|\d\.\d\d|(?=[a-f]*\d)[0-9a-f]{8}")


def describe(finding: Finding) -> str:
    """A finding in one line of a prompt, without the values that differ from run to run."""
    place = f" {finding.place}" if finding.place else ""
    message = squeeze(stable(finding.message))
    if finding.source not in _STATIC and (start := re.search(r": | \(", message)):
        message = message[: start.end()] + _without_varying(message[start.end() :])
    return f"[{finding.source}/{finding.rule}]{place}: {trim(message, 400)}"


def _without_varying(text: str) -> str:
    return re.sub(r"\S+", lambda word: "..." if _VARYING.search(word[0]) else word[0], text)


def _status(check: CheckResult) -> str:
    why = f" ({trim(_without_varying(squeeze(check.summary)), 300)})" * (check.status == "error")
    return f"{check.name}: {check.status}{why}"


def _is_hidden_failure(finding: Finding) -> bool:
    """A finding that already blocks needs no model to look at it."""
    is_open = finding.severity == "high" and not finding.blocking
    return finding.source == "integrity" and is_open and bool(finding.details)


def in_full(finding: Finding) -> str:
    details = (
        f"{d.label}:\n{trim(_without_varying(stable(d.text)), 1500)}" for d in finding.details
    )
    return "\n".join([describe(finding), *details, ""])


@dataclass(frozen=True)
class SearchPrompt:
    """Nothing here may depend on who made the change, or on when or where they made it."""

    change: Change
    policy: Policy
    facts: StepResult
    tools: Sequence[Tool]
    reply: type[Reply]
    test_style: str
    once_red: Callable[[Iterable[str]], str]
    """Given tests' ids, their source."""

    @cached_property
    def system(self) -> str:
        tools = [tool.name for tool in self.tools]
        return prompt("search_system", tools=tools, test_style=self.test_style)

    @cached_property
    def diff_room(self) -> int:
        """The tokens of diff that one part may have, leaving room for all else."""
        settings = self.policy.reviewer
        schemas = str([self.reply.wire_schema(), [tool.spec for tool in self.tools]])
        rules = str(self._rules([file.path for file in self.change.files]))
        fixed = estimate_tokens(self.system + schemas + rules)
        free = settings.context_tokens - output_room(settings) - fixed
        return min(settings.part_tokens, max(free // 2, 200))

    def request(self, part: Part) -> str:
        paths = part.paths
        changed = {file.path for file in self.change.files}
        # Findings in other parts are left out, so that an edit there leaves this reply cached.
        relevant = [
            finding
            for finding in self.facts.findings
            if finding.rule != "flaky-test"
            and (finding.path in paths or finding.path not in changed)
        ]
        # A set, so that the request is the same however the suite was sharded.
        statuses = sorted(set(map(_status, self.facts.checks)))
        share = self.diff_room // 4
        groups = (g for g in self.facts.now_passing if any(line.path in paths for line in g.lines))
        green = [test for group in groups for test in group.tests]
        return prompt(
            "search",
            statuses=statuses,
            facts=_within(map(describe, relevant), share),
            hidden=_within(map(in_full, filter(_is_hidden_failure, relevant)), share),
            green=trim(self.once_red(green), 3 * share),
            rules=self._rules(paths),
            others=_within(sorted(changed - set(paths)), share // 4) if len(changed) <= 30 else "",
            is_whole=changed == set(paths),
            diff=part.text,
        )

    def _rules(self, paths: Sequence[str]) -> list[str]:
        # By content, because CLAUDE.md is often a copy of AGENTS.md.
        texts: dict[str, str] = {}
        for file in self._rule_files:
            folder = posixpath.dirname(file)
            is_listed = file in self.policy.rule_files
            if is_listed or not folder or any(path.startswith(f"{folder}/") for path in paths):
                text = self.change.tip.user_text(file) or ""
                texts.setdefault(squeeze(text), f"From {file}:\n{text}")
        return [*self.policy.rules, *texts.values()]

    @cached_property
    def _rule_files(self) -> list[str]:
        return sorted(p for p in self.change.tip.entries if matches(self.policy.rule_files, p))


def _within(lines: Iterable[str], tokens: int) -> str:
    kept, left_out = [], 0
    for line in lines:
        tokens -= estimate_tokens(line)
        if tokens >= 0:
            kept.append(line)
        else:
            left_out += 1
    return "\n".join(kept + ([f"(and {left_out} more)"] if left_out else []))
