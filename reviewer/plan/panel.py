"""Every model argues against the plan, and their reasons become one ranked list."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from reviewer.findings import Finding, Outcome, Section, Status
from reviewer.models import Model
from reviewer.parallel import each
from reviewer.plan.critic import Brief, Case, argue
from reviewer.progress import Progress
from reviewer.steps import contained
from reviewer.text import count, squeeze
from reviewer.verify.duplicates import merge


def oppose(
    models: Sequence[Model], brief: Brief, reasons: int, progress: Progress
) -> tuple[Outcome, list[Section]]:
    cases = each(lambda model: _attempt(model, brief, reasons, progress), models)
    identified = iter(_identified(f for case in cases for f in case.outcome.findings))
    own = [_distinct([next(identified) for _ in case.outcome.findings]) for case in cases]
    # Each model's first reason, then each one's second.
    ranks = zip_longest(*(outcome.findings[:reasons] for outcome in own))
    merged = _distinct([finding for rank in ranks for finding in rank if finding])

    errors = [check for case in cases for check in case.outcome.checks]
    given = [
        f"{model.name} gave {min(len(outcome.findings), reasons)} of the"
        f" {count(reasons, 'reason')} asked for"
        for model, case, outcome in zip(models, cases, own, strict=True)
        if not case.outcome.checks
    ]
    status: Status = "fail" if merged.findings else "pass"
    checks = (*errors, *(Outcome.of("reviewer", status, "; ".join(given)).checks if given else ()))
    parts = (*(case.outcome for case in cases), *own, merged)
    dismissed = tuple(claim for part in parts for claim in part.dismissed)
    lists = {
        "Further objections, beyond --reasons": [
            f"line {f.line}: {f.message}" for outcome in own for f in outcome.findings[reasons:]
        ],
        "What the plan leaves unsaid": [gap for case in cases for gap in case.unsaid],
    }
    sections = [Section(title=t, items=tuple(dict.fromkeys(i))) for t, i in lists.items() if i]
    return Outcome(checks=checks, findings=merged.findings, dismissed=dismissed), sections


def _attempt(model: Model, brief: Brief, reasons: int, progress: Progress) -> Case:
    unsaid: list[str] = []

    def step() -> Outcome:
        case = argue(model, brief, reasons)
        unsaid.extend(case.unsaid)
        return case.outcome

    with progress(f"{model.name} argues against the plan"):
        outcome = contained("reviewer", step)
    checks = [check.but(summary=f"{model.name}: {check.summary}") for check in outcome.checks]
    return Case(outcome.but(checks=checks), tuple(unsaid))


def _identified(findings: Iterable[Finding]) -> list[Finding]:
    """The ids hold nothing of the plan's path, which is another for a pipe or a copy."""
    seen: Counter[tuple[str, str]] = Counter()
    unique = []
    for finding in findings:
        key = finding.rule, squeeze(finding.excerpt)
        seen[key] += 1
        unique.append(finding.but(id=finding.but(path=None).identified(*key, seen[key]).id))
    return unique


def _distinct(findings: Sequence[Finding]) -> Outcome:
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
    merged = Outcome.join(map(merge, steps))
    order = [finding.id for finding in findings]
    return merged.but(findings=sorted(merged.findings, key=lambda f: order.index(f.id)))
