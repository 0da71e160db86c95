"""change -> facts -> argue -> verify -> verdict -> report."""

import os
from collections.abc import Sequence
from pathlib import Path

from reviewer import record
from reviewer.argue.triage import unopposed
from reviewer.change.author import author_models
from reviewer.errors import UsageError
from reviewer.facts import combine, gather
from reviewer.findings import Report
from reviewer.plan.document import NOT_COMPARED, load_plan
from reviewer.policy import Policy
from reviewer.progress import Progress, silent
from reviewer.session import Session, open_session
from reviewer.steps import add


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
    proposal = load_plan(plan) if plan else None
    with open_session(
        repo, base=base, head=head, staged=staged, policy=policy, python=python, use_cache=use_cache
    ) as session:
        change, rules = session.change, session.policy
        report = _blank_report(session, only, staged)
        authors = [author_model] if author_model else author_models(change.commits)
        inquiry = None
        if not without_model:
            # Imported here, because it would add half to the time of a cached --no-model run.
            from reviewer.inquiry import Inquiry

            inquiry = Inquiry(session, models, authors, proofs, progress)

        if change.files:
            found = combine(session, facts) if facts else gather(session, only, shard, progress)
            report = add(rules, report, found)
            if proposal and not (only or facts):
                from reviewer.plan.done import check_done

                report = add(rules, report, check_done(session, proposal))
            if inquiry:
                rerun = ["--staged"] * staged + (["--python", str(python)] if python else [])
                report = inquiry.hold(report, description, proposal, rerun)
            else:
                report = add(rules, report, unopposed(change, rules, without_model))
            if proposal and not inquiry:
                report = add(rules, report, NOT_COMPARED)

        if not remember or isinstance(policy, Policy):
            return report
        last = record.Record(
            report=report,
            base=change.tip_commit,
            policy=_anchored(policy),
            python=_anchored(python),
            models=tuple(map(str, inquiry.chosen if inquiry else ())),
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


def _blank_report(session: Session, only: Sequence[str], staged: bool) -> Report:
    change = session.change
    notes = []
    if ".review.toml" in change.by_new_path:
        notes.append("The change's own .review.toml plays no part: policy comes from the base.")
    return Report(
        base=change.base_commit,
        head=change.head_commit,
        staged=staged,
        tree=change.head_tree,
        files=len(change.files),
        policy=session.policy.preset,
        only=tuple(only),
        unreviewed=change.skipped,
        notes=tuple(notes),
    )
