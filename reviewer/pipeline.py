"""change -> facts -> argue -> verify -> verdict -> report."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from reviewer import record
from reviewer.argue.claims import check_claims
from reviewer.change.author import author_models
from reviewer.errors import UsageError
from reviewer.facts import combine, gather
from reviewer.findings import Outcome, Report, ordered
from reviewer.models import Panel
from reviewer.models.choice import choose, independence
from reviewer.opposition import oppose, unopposed, with_rerun
from reviewer.parallel import each
from reviewer.plan.done import check_done
from reviewer.plan.followup import Plan, check_plan, load_plan
from reviewer.policy import Policy
from reviewer.progress import Progress, silent
from reviewer.session import Session, open_session
from reviewer.steps import contained
from reviewer.verify.bench import Bench
from reviewer.verify.dispute import carry_over


def review(
    repo: str | Path = ".",
    *,
    base: str | None = None,
    head: str | None = None,
    staged: bool = False,
    policy: str | Path | Policy | None = None,
    python: str | Path | None = None,
    models: Sequence[str] = (),
    author_model: str | None = None,
    no_model: bool = False,
    description: str = "",
    plan: str | Path | None = None,
    proofs: bool = True,
    only: Sequence[str] = (),
    shard: str | None = None,
    facts: Sequence[str | Path] = (),
    use_cache: bool = True,
    remember: bool = True,
    progress: Progress = silent,
) -> Report:
    """Do what the `review` command does. `description` is the text itself, not a file's name.

    With `remember`, it becomes the checkout's last review, the one that `review dispute` reopens.
    Raises `UsageError` where the command exits with 2. A step that fails is in the report.
    """
    _refuse_conflicts(models, no_model, only, shard, facts)
    without_model = "--no-model" if no_model else "--only" if only else ""
    proposal = load_plan(Path(plan)) if plan else None
    with open_session(
        repo, base=base, head=head, staged=staged, policy=policy, python=python, use_cache=use_cache
    ) as session:
        change, settings = session.change, session.policy.reviewer
        authors = [author_model] if author_model else author_models(change.commits)
        chosen = [] if without_model else choose(models, authors, settings)
        report = _blank_report(session, only)
        if change.files and facts:
            report = _add(session, report, combine(session, [Path(file) for file in facts]))
        elif change.files:
            report = _add(session, report, gather(session, only, shard, progress))
            if proposal and not only:
                report = _add(session, report, session.mask.apply(check_done(session, proposal)))

        if change.files and without_model:
            report = _add(session, report, unopposed(session, without_model))
            if proposal:
                report = _add(session, report, check_plan(session, None, proposal, report))
        elif change.files:
            with Panel(chosen, settings, session.cache, session.mask) as panel:
                bench = Bench(session, proofs)
                report = _argue(bench, panel, report, description, proposal, progress)
            options = ["--staged"] * staged + (["--python", str(python)] if python else [])
            report = report.but(
                findings=[with_rerun(f, change, panel.folder, options) for f in report.findings],
                independence=independence(chosen, authors) if chosen else "",
            )

        if not remember or isinstance(policy, Policy):
            return report
        report = carry_over(record.load(change.store.root), report)
        last = record.Record(
            report=report,
            base=change.tip_commit,
            staged=staged,
            policy=_anchored(policy),
            python=_anchored(python),
            models=tuple(map(str, chosen)),
            authors=tuple(authors),
            contents=record.contents(change),
        )
        record.save(change.store.root, last)
        return report


def _anchored(name: str | Path | None) -> str | None:
    """A file's name that will hold in another folder. A preset's or a command's stays as it is."""
    if name is None:
        return None
    return os.path.abspath(name) if os.path.isfile(name) else str(name)


def _refuse_conflicts(
    models: Sequence[str],
    no_model: bool,
    only: Sequence[str],
    shard: str | None,
    facts: Sequence[object],
) -> None:
    if models and (no_model or only):
        raise UsageError("--model was given, but --no-model or --only asks for none", "drop one")
    if only and facts:
        raise UsageError("--only runs checks, and --facts takes them as run", "give one of them")
    if shard and list(only) != ["tests"]:
        raise UsageError("--shard divides the tests alone", "--only tests --shard 1/3")


def _blank_report(session: Session, only: Sequence[str]) -> Report:
    change = session.change
    notes = []
    if ".review.toml" in change.by_new_path:
        notes.append("The change's own .review.toml plays no part: policy comes from the base.")
    return Report(
        base=change.base_commit,
        head=change.head_commit,
        tree=change.head_tree,
        files=len(change.files),
        policy=session.policy.preset,
        only=tuple(only),
        unreviewed=change.skipped,
        notes=tuple(notes),
    )


def _add(session: Session, report: Report, outcome: Outcome) -> Report:
    """Steps only ever add to a report, so no later one can take a fact away."""
    rated = ordered(map(session.policy.block.apply, outcome.findings))
    joined = Outcome.join([report, outcome.but(findings=rated)])
    return report.but(**dict(joined.but(findings=ordered(joined.findings))))


def _argue(
    bench: Bench,
    panel: Panel,
    report: Report,
    description: str,
    plan: Plan | None,
    progress: Progress,
) -> Report:
    session = bench.session
    opposed = contained("reviewer", lambda: oppose(bench, panel, report, progress))
    report = _add(session, report, session.mask.apply(opposed))
    finished = all(check.status != "error" for check in opposed.checks)
    model = panel.models[0] if finished and panel.models else None
    steps = [partial(check_claims, model, session.change, description, report)]
    steps += [partial(check_plan, session, model, plan, report)] if plan else []
    with progress("checking the author's claims") if model else silent(""):
        claims = Outcome.join(each(partial(contained, "claims"), steps))
    report = _add(session, report, session.mask.apply(claims))
    return report.but(
        notes=[*report.notes, *sorted(panel.notes)],
        usage=panel.budget.usage,
        transcript=panel.transcript and str(panel.transcript),
    )
