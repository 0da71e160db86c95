"""change -> facts -> search -> verify -> fix -> report. The report computes its own verdict."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from reviewer import follow
from reviewer.change.author import author_models
from reviewer.checks.run import run_checks
from reviewer.checks.saved import load_saved_checks
from reviewer.checks.unchecked import left_out
from reviewer.errors import UsageError
from reviewer.findings import Report, StepResult
from reviewer.follow import Earlier
from reviewer.model_review.search.triage import skipped_model_review
from reviewer.policy import Policy
from reviewer.session import Session, open_session
from reviewer.state import last_review
from reviewer.steps import add
from reviewer.util.progress import Progress, silent
from reviewer.waivers import apply_waivers

if TYPE_CHECKING:
    from reviewer.model_review.context import ReviewContext
    from reviewer.plan.document import Plan

# Outside a hook this only needs acknowledging. But an agent that is asked to fix a failing test
# and skips it is the commonest false "done".
_IN_A_TASK = ("integrity/failure-silenced",)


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
    fail_fast: bool = False,
    earlier: Earlier | None = None,
) -> Report:
    """Do what the `review` command does. `description` is the text itself, not a file's name.

    With `remember`, it becomes the checkout's last review, the one that `review dispute` reopens.
    Raises `UsageError` where the command exits with 2. A step that fails is in the report.
    `earlier` is for the hooks.
    """
    _refuse_conflicts(models, no_model, only, shard, facts)
    without_model = "--no-model" if no_model else "--only" if only else ""
    proposal = None
    if plan:
        from reviewer.plan.document import NOT_COMPARED, load_plan

        proposal = load_plan(plan)
    with open_session(
        repo, base=base, head=head, staged=staged, policy=policy, python=python, use_cache=use_cache
    ) as session:
        change, rules = session.change, session.policy
        if earlier:
            rules = rules.replace(block=rules.block.replace(also=(*rules.block.also, *_IN_A_TASK)))
        report = _blank_report(session, only, staged)
        authors = [author_model] if author_model else author_models(change.commits)
        context, originals, joint_fix = None, {}, None
        if not without_model:
            # Imported here, because it would add half to the time of a cached --no-model run.
            from reviewer.model_review.run import finish_review, start_review

            context = start_review(session, models, authors, proofs, progress, bool(facts))

        def blocks(result: StepResult) -> bool:
            rated = add(rules, _blank_report(session, only, staged), result)
            findings = (rated if only or facts else apply_waivers(change, rated)).findings
            return any(f.blocking and (not earlier or earlier.is_news(f)) for f in findings)

        if change.files:
            if facts:
                found = load_saved_checks(session, facts)
            else:
                if earlier:
                    follow.start_base_suites(session, earlier)
                # A hook must not send an agent back for a test that passes in the suite's order.
                stop_if, nearest = (blocks, not earlier) if fail_fast else (None, False)
                found = run_checks(session, only, shard, progress, stop_if, nearest_first=nearest)
            report = add(rules, report, found)
            if earlier:
                followed = follow.follow_task(session, earlier, apply_waivers(change, report))
                report = add(rules, report, followed)
                if why_not := earlier.why_no_model(apply_waivers(change, report)):
                    context, without_model = None, without_model or why_not
            elif fail_fast and blocks(found):
                context, proposal = None, None
                without_model = without_model or "--fail-fast stopped at a blocking finding"
            elif context and context.panel.models and not facts:
                report = add(rules, report, follow.turned_green(session, report))
            if proposal and not (only or facts):
                from reviewer.plan.acceptance_check import check_done

                report = add(rules, report, check_done(session, proposal))
            if context:
                rerun = ["--staged"] * staged + (["--python", str(python)] if python else [])
                if earlier and earlier.second_opinion:
                    argued = _ask_second_opinion(context, report)
                else:
                    argued, joint_fix = _ask_models(context, report, description, proposal)
                report = finish_review(context, argued, rerun)
                originals = last_review.originals(argued)
            else:
                report = add(rules, report, skipped_model_review(change, rules, without_model))
            if proposal and not context:
                report = add(rules, report, NOT_COMPARED)

        if not (only or facts):  # such runs are parts of a review in CI
            report = apply_waivers(change, report)
        if not remember or isinstance(policy, Policy):
            return report
        last = last_review.LastReview(
            report=report,
            base=change.tip_commit,
            policy=_anchored(policy),
            python=_anchored(python),
            models=tuple(model.name for model in context.panel.models) if context else (),
            authors=tuple(authors),
            contents=last_review.contents(change),
            originals=originals,
            joint_fix=joint_fix,
        )
        last_review.save(change.store.root, last)
        return report


def _ask_second_opinion(context: ReviewContext, facts: Report) -> Report:
    from reviewer.model_review.proofs.verify import verify
    from reviewer.model_review.search.solution import second_opinion

    with context.panel:
        return add(context.session.policy, facts, verify(context, second_opinion(context, facts)))


def _ask_models(
    context: ReviewContext, facts: Report, description: str, plan: Plan | None
) -> tuple[Report, last_review.JointFix | None]:
    from reviewer.model_review.fixes.joint import join_fixes
    from reviewer.model_review.fixes.propose import propose_fixes
    from reviewer.model_review.proofs.verify import verify
    from reviewer.model_review.search.ask import search
    from reviewer.model_review.statements import check_statements
    from reviewer.plan.followup import check_plan

    policy = context.session.policy
    with context.panel:
        claims = search(context, facts)
        verified = add(policy, facts, verify(context, claims))
        report = add(policy, verified, check_statements(context, verified, description))
        if plan:
            report = add(policy, report, check_plan(context, verified, plan))
        # Last, so that the fixes cannot use up the budget of a step that the verdict needs.
        report = propose_fixes(context, report)
        return report, join_fixes(context, report)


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
    if shard and set(only) - {"integrity"} != {"tests"}:
        fix = "--only tests --shard 1/3, with --only integrity too in one of the shards"
        raise UsageError("--shard divides the tests alone", fix)


def _blank_report(session: Session, only: Sequence[str], staged: bool) -> Report:
    change = session.change
    return Report(
        base=change.base_commit,
        head=change.head_commit,
        staged=staged,
        tree=change.head_tree,
        files=len(change.files),
        policy=session.policy.preset,
        sandbox=str(session.host.sandbox or ""),
        only=tuple(only),
        unreviewed=tuple(left_out(session)),
        notes=session.notes,
    )
