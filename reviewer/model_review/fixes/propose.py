"""Asking a model for the fix of a finding, and using what the attempt shows as evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from reviewer.change import Change, FileChange, Snapshot
from reviewer.change.patches import files_between, patch_between
from reviewer.errors import StepError
from reviewer.findings import Detail, Finding, Fix, Proof, Report, StepResult, ordered
from reviewer.model_review.context import ReviewContext
from reviewer.model_review.fixes.checks import FixResult, check_fix
from reviewer.model_review.fixes.edits import Edit, apply_edits
from reviewer.model_review.panel import attempt
from reviewer.model_review.proofs.cross_examine import cross_examine
from reviewer.model_review.proofs.defences import stated_guarantee
from reviewer.models import Conversation, Model, Reply, Tool, prompt
from reviewer.testing import TestId
from reviewer.util.masking import MASK


class FixReply(Reply):
    edits: list[Edit]
    """Empty if no change to the source can fix it."""
    test: str
    """The claim's test, rewritten to meet the project's lint and type rules, or "" to keep it."""


class GuaranteedFixReply(FixReply):
    guarantee_path: str
    """The file in which the change promises what the test asserts, or ""."""
    guarantee_quote: str
    """The added lines that make that promise, copied exactly, or ""."""


class TryPatch(Reply):
    """Put a patch through the checks that your answer must pass, and see the first that fails."""

    edits: list[Edit]


@dataclass(frozen=True)
class _Attempt:
    result: FixResult
    proof: Proof
    """With the rewritten test, if the model gave one."""
    patched: Snapshot | None = None
    """None if the edits did not apply."""
    reply: FixReply | None = None


def propose_fixes(context: ReviewContext, report: Report) -> Report:
    """Adds a fix to each reproduced finding. Why one could not be proved goes in the notes."""
    model = next(iter(context.panel.models), None)
    proved: list[Snapshot] = []

    def fix(model: Model, finding: Finding, proof: Proof) -> Finding:
        attempts = _reused(context, report, finding, proof, proved) or _ask(
            context, model, report, finding, proof, FixReply
        )
        best = _best(attempts)
        if not best.result.problem and best.patched:
            proved.append(best.patched)
        finding = _with_fix(context, finding, best)
        if not (own_tests := _always_broken(attempts)):
            return finding
        again = cross_examine(context, finding, own_tests)
        return finding if again.cross_examination_error else again

    findings = []
    for finding in report.findings:
        is_defect = finding.evidence == "reproduced" and finding.rule != "behaviour-change"
        if context.can_fix and model and is_defect and finding.proof and not finding.fix:
            with context.progress(f"fixing {finding.place}"):
                fixed, error = attempt("fix", partial(fix, model, finding, finding.proof))
            for check in error.checks:
                context.panel.note(f"No fix was proved for {finding.id}: {check.summary}")
            finding = context.session.policy.block.apply(fixed or finding)
        findings.append(finding)
    return report.replace(findings=ordered(findings))


def reproduce_by_fix(
    context: ReviewContext, model: Model, facts: StepResult, finding: Finding, proof: Proof
) -> Finding | None:
    """For a test that fails on both sides, because the base lacks the new code altogether.

    The claim is reproduced if the change promises the behaviour, and an edit to the change's own
    lines makes the test pass.
    """
    change = context.session.change
    attempts, _ = attempt(
        "fix", lambda: _ask(context, model, facts, finding, proof, GuaranteedFixReply)
    )
    best = _best(attempts) if attempts else None
    if not (attempts and best and best.patched and best.result.passes_proof):
        return None
    reply = best.reply
    assert isinstance(reply, GuaranteedFixReply)
    quote = stated_guarantee(context.session, finding, reply.guarantee_path, reply.guarantee_quote)
    files = files_between(change.store, change.head, best.patched)
    if not quote or not all(_edits_only_added_lines(change, best.patched, f) for f in files):
        return None
    finding = _with_fix(context, finding, best)
    reason = "it fails on both sides, and passes with a fix to the lines that the change added"
    promise = Detail(label=f"promised by {quote.path}:{quote.line}", text=quote.text)
    finding = finding.replace(
        evidence="reproduced",
        blocking=True,
        proof=(finding.proof or proof).replace(outcome="new-code", reason=reason),
        details=[*finding.details, promise],
    )
    return cross_examine(context, finding, _always_broken(attempts))


def _edits_only_added_lines(change: Change, patched: Snapshot, file: FileChange) -> bool:
    added = change.by_new_path[file.path].added if file.path in change.by_new_path else frozenset()
    lines = patched.lines(file.path)
    for hunk in file.hunks:
        is_import = all(lines[n - 1].startswith(("import ", "from ")) for n in hunk.new)
        touches_added = not added.isdisjoint({hunk.old.start - 1, hunk.old.start})
        if not (added >= set(hunk.old) if hunk.old else touches_added or is_import):
            return False
    return bool(added)


def _reused(
    context: ReviewContext,
    facts: StepResult,
    finding: Finding,
    proof: Proof,
    proved: Sequence[Snapshot],
) -> list[_Attempt]:
    """Two findings often have one cause. Two patches for it would conflict."""
    for patched in proved:
        result = check_fix(context, facts, [finding.replace(proof=proof)], patched)
        if not result.problem and not result.test_findings:
            return [_Attempt(result, proof, patched)]
    return []


def _ask(
    context: ReviewContext,
    model: Model,
    facts: StepResult,
    finding: Finding,
    proof: Proof,
    schema: type[FixReply],
) -> list[_Attempt]:
    """One attempt, and one repair if it needs one."""
    system = prompt("fix_system", needs_guarantee=schema is GuaranteedFixReply)

    def try_patch(call: TryPatch) -> str:
        result = _try(context, facts, finding, proof, FixReply(edits=call.edits, test="")).result
        return f"Not proved: {result.problem}\n{result.output}" if result.problem else "Proved."

    tools = [*context.tools, Tool("try_patch", TryPatch, try_patch)]
    conversation = Conversation(model, system, schema, tools)
    reply = conversation.ask(prompt("fix", finding=finding, code=context.code_for(finding)))
    first = _try(context, facts, finding, proof, reply)
    if not reply.edits or not (first.result.problem or first.result.test_findings):
        return [first]
    request = prompt("fix_repair", result=first.result)
    second, _ = attempt(
        "fix", lambda: _try(context, facts, finding, first.proof, conversation.ask(request))
    )
    return [first, second] if second and second.reply and second.reply.edits else [first]


def _try(
    context: ReviewContext, facts: StepResult, finding: Finding, proof: Proof, reply: FixReply
) -> _Attempt:
    change, prover = context.session.change, context.prover(finding.path)
    try:
        patched = apply_edits(change.store, change.head, reply.edits)
    except StepError as error:
        return _Attempt(FixResult(problem=f"it does not apply: {error.cause}"), proof, None, reply)
    if patched.id == change.head.id:
        return _Attempt(FixResult(problem="the model gave no patch"), proof, None, reply)
    # A rewritten test must not be a weaker one, so the patch has to pass the original too.
    if reply.test.strip() and MASK not in reply.test and prover.passes(patched, proof.test):
        rewritten = prover.prove(reply.test, proof.raised)
        if (rewritten.outcome, rewritten.raised) == (proof.outcome, proof.raised):
            proof = rewritten
    result = check_fix(context, facts, [finding.replace(proof=proof)], patched)
    return _Attempt(result, proof, patched, reply)


def _best(attempts: Sequence[_Attempt]) -> _Attempt:
    return max(reversed(attempts), key=lambda a: (not a.result.problem, a.result.passes_proof))


def _always_broken(attempts: Sequence[_Attempt]) -> list[TestId]:
    """The change's own tests that the fixes broke, if every real fix broke at least one."""
    results = [each.result for each in attempts if each.result.passes_proof]
    if not all(result.own_tests for result in results):
        return []
    return sorted({test for result in results for test in result.own_tests})


def _with_fix(context: ReviewContext, finding: Finding, best: _Attempt) -> Finding:
    change, result = context.session.change, context.session.mask.apply(best.result)
    if result.problem:
        context.panel.note(f"No fix was proved for {finding.id}: {result.problem}.")
    elif result.test_findings:
        problem = result.test_findings[0]
        context.panel.note(
            f"The test that comes with the fix for {finding.id} needs work: {problem}"
        )
    if not best.patched or not result.passes_proof:
        return finding
    try:
        patch = patch_between(change.store, change.head, best.patched).decode()
    except UnicodeDecodeError:
        context.panel.note(f"The fix for {finding.id} cannot be shown: its file is not UTF-8.")
        return finding
    finding = finding.replace(fix=Fix(patch=patch, proved=not result.problem))
    return finding if result.problem else finding.replace(proof=best.proof)
