"""Every model argues against every part of the change, and each claim is verified."""

from reviewer.argue.parts import Part, divide
from reviewer.argue.search import Brief, search
from reviewer.argue.triage import triage, unopposed
from reviewer.findings import Outcome, Status, Unreviewed
from reviewer.models import Model, Panel
from reviewer.models.choice import NO_KEY
from reviewer.parallel import each
from reviewer.progress import Progress
from reviewer.steps import contained
from reviewer.text import count
from reviewer.verify.bench import Bench
from reviewer.verify.duplicates import merge
from reviewer.verify.examine import examine

_PROOFS_AT_A_TIME = 2


def oppose(bench: Bench, panel: Panel, facts: Outcome, progress: Progress) -> Outcome:
    session = bench.session
    readable, unread = triage(session.change, session.policy)
    if not readable:
        return Outcome.of("reviewer", "skipped", "no file for a model to read").but(
            unreviewed=unread
        )
    if not panel.models:
        nobody = unopposed(session.change, session.policy, "")
        return nobody.but(checks=Outcome.of("reviewer", "error", NO_KEY).checks)
    brief = Brief(session.change, session.policy, facts, bench.tools)
    parts, too_long = divide(session.change, readable, brief.diff_room)

    def argue(model: Model, part: Part) -> Outcome:
        others = f" and {len(part.paths) - 1} more" if len(part.paths) > 1 else ""
        with progress(f"{model.name} reads {part.paths[0]}{others}"):
            claims = search(model, brief, part)
        if not claims:
            return Outcome()
        with progress(f"verifying {count(len(claims), 'claim')} of {model.name}"):
            return Outcome.join(
                each(
                    lambda claim: contained("reviewer", lambda: examine(bench, model, claim)),
                    claims,
                    _PROOFS_AT_A_TIME,
                )
            )

    def attempt(job: tuple[Model, Part]) -> Outcome:
        model, part = job
        read = False

        def step() -> Outcome:
            nonlocal read
            outcome, read = argue(model, part), True
            return outcome

        outcome = contained("reviewer", step)
        checks = [check.but(summary=f"{model.name}: {check.summary}") for check in outcome.checks]
        reason = f"{model.name} did not finish reading it"
        missed = (
            [] if read else [Unreviewed(path=p, reason=reason, required=True) for p in part.paths]
        )
        return outcome.but(checks=checks, unreviewed=missed)

    jobs = [(model, part) for part in parts for model in panel.models]
    found = Outcome.join(each(attempt, jobs, session.policy.reviewer.concurrency))
    merged = merge(found.findings)
    return Outcome.join(
        [
            _result(panel, found, merged, len(readable)),
            Outcome(unreviewed=(*unread, *too_long, *found.unreviewed)),
            Outcome(dismissed=(*found.dismissed, *merged.dismissed)),
        ]
    )


def _result(panel: Panel, found: Outcome, merged: Outcome, files: int) -> Outcome:
    claims = count(len(found.findings) + len(found.dismissed), "claim")
    errors = list(dict.fromkeys(check.summary for check in found.checks))
    status: Status = "fail" if any(finding.blocking for finding in merged.findings) else "pass"
    summary = f"{count(files, 'file')} read; {claims} made, {len(merged.findings)} standing"
    details = [*errors[1:], *dict.fromkeys(check.output for check in found.checks)]
    outcome = Outcome.of(
        "reviewer",
        "error" if errors else status,
        errors[0] if errors else summary,
        merged.findings,
        output="\n".join(filter(None, details)),
    )
    usage = panel.budget.usage
    cached = not errors and bool(usage) and not any(model.calls for model in usage)
    return outcome.but(checks=[outcome.checks[0].but(cached=cached)])
