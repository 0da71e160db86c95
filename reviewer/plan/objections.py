"""Every model argues against the plan, and their grounded reasons become one ranked list."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Annotated, Literal

from reviewer.change import Snapshot
from reviewer.findings import Detail, Dismissed, Finding, Section, Severity, Status, StepResult
from reviewer.model_review.duplicates import dismissal, merge
from reviewer.model_review.panel import attempt, attributed
from reviewer.model_review.reading.quotes import locate
from reviewer.model_review.reading.tools import reading_tools
from reviewer.models import Choice, Confidence, Conversation, Model, Prose, Reply, Tool, prompt
from reviewer.plan.document import Plan
from reviewer.util.parallel import each
from reviewer.util.progress import Progress
from reviewer.util.text import count, squeeze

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
class PlanPrompt:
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
class _Opinion:
    """What one model said."""

    outcome: StepResult
    """Its findings are in the model's order. It has a check only if something went wrong."""
    unsaid: tuple[str, ...] = ()


def find_objections(
    models: Sequence[Model], prompts: PlanPrompt, reasons: int, progress: Progress
) -> tuple[StepResult, list[Section]]:
    opinions = each(lambda model: _opinion_of(model, prompts, reasons, progress), models)
    identified = iter(_identified(f for opinion in opinions for f in opinion.outcome.findings))
    own = [_distinct([next(identified) for _ in opinion.outcome.findings]) for opinion in opinions]
    # Each model's first reason, then each one's second.
    ranks = zip_longest(*(outcome.findings[:reasons] for outcome in own))
    merged = _distinct([finding for rank in ranks for finding in rank if finding])

    errors = [check for opinion in opinions for check in opinion.outcome.checks]
    given = [
        f"{model.name} gave {min(len(outcome.findings), reasons)} of the"
        f" {count(reasons, 'reason')} asked for"
        for model, opinion, outcome in zip(models, opinions, own, strict=True)
        if not opinion.outcome.checks
    ]
    status: Status = "fail" if merged.findings else "pass"
    checks = (
        *errors,
        *(StepResult.of("reviewer", status, "; ".join(given)).checks if given else ()),
    )
    parts = (*(opinion.outcome for opinion in opinions), *own, merged)
    dismissed = tuple(claim for part in parts for claim in part.dismissed)
    lists = {
        "Further objections, beyond --reasons": [
            f"line {f.line}: {f.message}" for outcome in own for f in outcome.findings[reasons:]
        ],
        "What the plan leaves unsaid": [gap for opinion in opinions for gap in opinion.unsaid],
    }
    sections = [Section(title=t, items=tuple(dict.fromkeys(i))) for t, i in lists.items() if i]
    return StepResult(checks=checks, findings=merged.findings, dismissed=dismissed), sections


def _opinion_of(model: Model, prompts: PlanPrompt, reasons: int, progress: Progress) -> _Opinion:
    with progress(f"{model.name} argues against the plan"):
        opinion, error = attempt("reviewer", lambda: _ask(model, prompts, reasons))
    opinion = opinion or _Opinion(error)
    return _Opinion(attributed(model, opinion.outcome), opinion.unsaid)


def _ask(model: Model, prompts: PlanPrompt, reasons: int) -> _Opinion:
    system = prompt("plan_system", reasons=reasons, has_code=bool(prompts.code))
    conversation = Conversation(model, system, Critique, prompts.tools)
    reply = conversation.ask(prompt("plan", **prompts.values))
    judged = [_ground(conversation.model, prompts, reason) for reason in reply.reasons]
    outcome = StepResult(
        findings=tuple(item for item in judged if isinstance(item, Finding)),
        dismissed=tuple(item for item in judged if isinstance(item, Dismissed)),
    )
    if judged and not outcome.findings:
        # It has objections that we cannot show. That must not read as having none.
        summary = f"it gave {count(len(judged), 'reason')}, and none was grounded; try: --no-cache"
        outcome = StepResult.join([StepResult.of("reviewer", "error", summary), outcome])
    return _Opinion(outcome, tuple(squeeze(gap) for gap in reply.unsaid if _says_something(gap)))


def _ground(model: Model, prompts: PlanPrompt, reason: Reason) -> Finding | Dismissed:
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
    if not (step := prompts.plan.locate(reason.step)):
        return dismissal(finding, "ungrounded", "the step that it quotes is not in the plan")
    details = [
        Detail(label="assumption", text=reason.assumption),
        Detail(label="cheapest check", text=reason.check),
    ]
    # With no repository, or no quote, the citation is never shown, so it cannot mislead.
    if prompts.code and reason.quote.strip():
        if code := locate(prompts.code, reason.path, reason.quote, reason.line, prompts.mask):
            details.append(Detail(label=f"code at {code.path}:{code.line}", text=code.text))
        elif not prompts.plan.locate(reason.quote):  # A plan may hold code of its own.
            why = f"the code that it quotes is not in {reason.path or 'a file that it names'}"
            return dismissal(finding, "ungrounded", why)
    return finding.replace(path=step.path, line=step.line, excerpt=step.text, details=details)


def _says_something(text: str) -> bool:
    return bool(re.search(r"\w", text))


def _identified(findings: Iterable[Finding]) -> list[Finding]:
    """The ids do not depend on the plan's path, which differs for a pipe or a copy."""
    seen: Counter[tuple[str, str]] = Counter()
    unique = []
    for finding in findings:
        key = finding.rule, squeeze(finding.excerpt)
        seen[key] += 1
        unique.append(finding.replace(id=finding.replace(path=None).identified(*key, seen[key]).id))
    return unique


def _distinct(findings: Sequence[Finding]) -> StepResult:
    """Each objection once, in the order given."""
    # One line of prose can hold many steps, so sharing a line does not make two alike.
    steps: list[list[Finding]] = []
    for finding in findings:
        quote = finding.excerpt
        same = (s for s in steps if quote in s[0].excerpt or s[0].excerpt in quote)
        if step := next(same, None):
            step.append(finding)
        else:
            steps.append([finding])
    merged = StepResult.join(map(merge, steps))
    order = [finding.id for finding in findings]
    return merged.replace(findings=sorted(merged.findings, key=lambda f: order.index(f.id)))
