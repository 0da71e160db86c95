"""The models' half of a review: the case against the change, then the author's claims."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from reviewer import record
from reviewer.argue.claims import check_claims
from reviewer.cache import write_whole
from reviewer.change import Change
from reviewer.findings import Finding, Outcome, Report
from reviewer.models import Panel
from reviewer.models.choice import choose, independence
from reviewer.opposition import oppose
from reviewer.parallel import each
from reviewer.plan.document import Plan
from reviewer.plan.followup import check_plan
from reviewer.progress import Progress, silent
from reviewer.session import Session
from reviewer.steps import add, contained
from reviewer.verify.bench import Bench
from reviewer.verify.dispute import carry_over


class Inquiry:
    """Made before any check runs, so that a reviewer that cannot serve is refused at once."""

    def __init__(
        self,
        session: Session,
        models: Sequence[str],
        authors: Sequence[str],
        proofs: bool,
        progress: Progress,
    ) -> None:
        self.chosen = choose(models, authors, session.policy.reviewer)
        self._independence = independence(self.chosen, authors) if self.chosen else ""
        self._bench, self._progress = Bench(session, proofs), progress

    def hold(
        self, facts: Report, description: str, plan: Plan | None, rerun: Sequence[str]
    ) -> Report:
        """`rerun` has the options that `review prove` needs in order to see the same change."""
        session, progress = self._bench.session, self._progress
        change, policy, mask = session.change, session.policy, session.mask
        with Panel(self.chosen, policy.reviewer, session.cache, mask) as panel:
            opposed = contained("reviewer", lambda: oppose(self._bench, panel, facts, progress))
            report = add(policy, facts, mask.apply(opposed))
            finished = all(check.status != "error" for check in opposed.checks)
            model = panel.models[0] if finished and panel.models else None
            steps = [partial(check_claims, model, change, description, report)]
            steps += [partial(check_plan, session, model, plan, report)] if plan else []
            with (progress if model else silent)("checking the author's claims"):
                claims = Outcome.join(each(partial(contained, "claims"), steps))
        report = add(policy, report, mask.apply(claims))
        report = report.but(
            findings=[_with_rerun(f, change, panel.folder, rerun) for f in report.findings],
            notes=[*report.notes, *sorted(panel.notes)],
            independence=self._independence,
            usage=panel.budget.usage,
            transcript=panel.transcript and str(panel.transcript),
        )
        return carry_over(record.load(change.store.root), report)


def _with_rerun(finding: Finding, change: Change, folder: Path, options: Sequence[str]) -> Finding:
    """Save a finding's test where the user can rerun it, or copy it into the suite."""
    if not finding.proof or finding.proof.outcome == "broken":
        return finding
    file = folder / f"test_{finding.id}.py"
    with suppress(OSError):
        write_whole(file, finding.proof.test.encode())
    head = ["--head", change.head_commit[:12]] if change.head_commit else []
    command = ["review", "prove", str(file), "--base", change.tip_commit[:12], *head, *options]
    return finding.but(proof=finding.proof.but(rerun=shlex.join(command)))
