"""One model's case against a plan, as far as its quotes bear it out."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from reviewer.argue.tools import reading_tools
from reviewer.change import Snapshot
from reviewer.findings import Detail, Dismissed, Finding, Outcome, Severity
from reviewer.models import Choice, Confidence, Conversation, Model, Prose, Reply, Tool, prompt
from reviewer.models.replies import WITHHELD
from reviewer.plan.document import Plan
from reviewer.text import count, squeeze
from reviewer.verify.examine import dismissal
from reviewer.verify.grounding import locate

Kind = Literal[
    "state", "concurrency", "failure", "data", "rollout", "load", "security", "premise", "logic"
]


class Reason(Reply):
    step: str
    """The words of the plan that it attacks, copied exactly: one sentence, or a part of one."""
    objection: Prose
    """One or two sentences: what fails in production, and why."""
    scenario: Prose
    """The concrete sequence of events, ending in the harm."""
    assumption: Prose
    """What the plan takes for granted, and must be true for the step to work."""
    check: Prose
    """The cheapest test, query or measurement that would settle it, and the result that would."""
    kind: Annotated[Kind, Choice]
    severity: Annotated[Severity, Choice]
    confidence: Confidence
    """The probability, from 0 to 1, that this happens if the plan is carried out as written."""
    path: str
    """The file with the existing code that the objection rests on, or ""."""
    line: int
    quote: str
    """One to three whole lines of that file, copied exactly, without line numbers, or ""."""


class Critique(Reply):
    reasons: list[Reason]
    """The strongest first."""
    unsaid: list[Prose]
    """Questions that the plan must answer and does not, one sentence each."""


@dataclass(frozen=True)
class Brief:
    """What a model is told of a plan. Nothing here says who wrote it or what its file is called."""

    plan: Plan
    code: Snapshot | None
    facts: str
    named_code: str
    mask: Callable[[str], str]

    @property
    def tools(self) -> list[Tool]:
        return reading_tools({"head": self.code, "base": self.code}, self.mask) if self.code else []

    @property
    def values(self) -> dict[str, object]:
        """For `plan_brief.md`."""
        return {
            # A gap would show where a sentence was removed.
            "plan": re.sub(r"\n{3,}", "\n\n", self.plan.text).strip("\n"),
            "has_code": bool(self.code),
            "facts": self.facts,
            "named_code": self.named_code,
        }


@dataclass(frozen=True)
class Case:
    outcome: Outcome
    """Its findings are in the model's order. It has a check only if something went wrong."""
    unsaid: tuple[str, ...] = ()


def argue(model: Model, brief: Brief, reasons: int) -> Case:
    system = prompt("plan_system", reasons=reasons, has_code=bool(brief.code))
    conversation = Conversation(model, system, Critique, brief.tools)
    reply = conversation.ask(prompt("plan", **brief.values))
    judged = [_ground(model, brief, reason) for reason in reply.reasons]
    outcome = Outcome(
        findings=tuple(each for each in judged if isinstance(each, Finding)),
        dismissed=tuple(each for each in judged if isinstance(each, Dismissed)),
    )
    if judged and not outcome.findings:
        # It has objections that we cannot show. That is a failed critique, not a quiet one.
        summary = f"it gave {count(len(judged), 'reason')}, and none was grounded; try: --no-cache"
        outcome = Outcome.join([Outcome.of("reviewer", "error", summary), outcome])
    return Case(outcome, tuple(squeeze(gap) for gap in reply.unsaid if _says_something(gap)))


def _ground(model: Model, brief: Brief, reason: Reason) -> Finding | Dismissed:
    finding = Finding(
        source="plan",
        rule=reason.kind,
        severity=reason.severity,
        evidence="argued",
        message=reason.objection,
        trigger=reason.scenario,
        confidence=reason.confidence,
        found_by=(model.name,),
    )
    parts = reason.objection, reason.scenario, reason.assumption, reason.check
    if not all(map(_says_something, parts)):
        why = "it lacks an objection, a scenario, an assumption or a check"
        return dismissal(finding, "ungrounded", why)
    if not (step := brief.plan.locate(reason.step)):
        return dismissal(finding, "ungrounded", "the step that it quotes is not in the plan")
    details = [
        Detail(label="assumption", text=reason.assumption),
        Detail(label="cheapest check", text=reason.check),
    ]
    # With no repository, or no quote, the citation is never shown, so it cannot mislead.
    if brief.code and reason.quote.strip():
        if code := locate(brief.code, reason.path, reason.quote, reason.line, brief.mask):
            details.append(Detail(label=f"code at {code.path}:{code.line}", text=code.text))
        elif not brief.plan.locate(reason.quote):  # A plan may hold code of its own.
            why = f"the code that it quotes is not in {reason.path or 'a file that it names'}"
            return dismissal(finding, "ungrounded", why)
    return finding.but(path=step.path, line=step.line, excerpt=step.text, details=details)


def _says_something(text: str) -> bool:
    return bool(re.search(r"\w", text.replace(WITHHELD, "")))
