"""One patch for all the findings that have a proved fix, so that one command applies them.

Fixes that pass one at a time often edit the same lines, or undo each other.
"""

from collections.abc import Sequence
from contextlib import suppress

from reviewer.change import Snapshot
from reviewer.change.patches import apply_patch, patch_between
from reviewer.errors import StepError
from reviewer.findings import Finding, Report
from reviewer.model_review.context import ReviewContext
from reviewer.model_review.fixes.checks import FixResult, check_fix
from reviewer.model_review.fixes.edits import Edit, apply_edits
from reviewer.model_review.panel import attempt
from reviewer.models import Conversation, Reply, prompt
from reviewer.state.last_review import JointFix


class JointFixReply(Reply):
    edits: list[Edit]
    """Empty if no one patch can fix them all."""


def join_fixes(context: ReviewContext, report: Report) -> JointFix | None:
    """None if there are not several findings to fix, or if no patch was proved for them all."""
    findings = [finding for finding in report.findings if finding.fix and finding.fix.proved]
    if len(findings) < 2:
        return None
    with context.progress("running the fixes together"):
        patch, error = attempt("fix", lambda: _proved_patch(context, report, findings))
    fixes = f"The {len(findings)} proved fixes"
    if patch is None:
        why = context.session.mask(error.checks[0].summary)
        context.panel.note(f"{fixes} were proved one at a time, and not together: {why}.")
        return None
    context.panel.note(f"{fixes} were also proved together. `review fix --apply` applies them all.")
    return JointFix(findings=frozenset(finding.id for finding in findings), patch=patch)


def _proved_patch(context: ReviewContext, facts: Report, findings: Sequence[Finding]) -> str:
    store, head = context.session.change.store, context.session.change.head
    patches = list(dict.fromkeys(finding.fix.patch.encode() for finding in findings if finding.fix))
    singles = [apply_patch(store, head, patch) for patch in patches]

    def check(patched: Snapshot) -> FixResult:
        return check_fix(context, facts, findings, patched)

    merged = None
    with suppress(StepError):
        merged = _merge(context, patches)
    clash = check(merged) if merged else FixResult(problem="they edit the same lines")
    if merged and not clash.problem:
        return patch_between(store, head, merged).decode()
    # A later fix may do the work of the earlier ones.
    for single, patch in zip(singles, patches, strict=True):
        if not check(single).problem:
            return patch.decode()

    system = prompt("joint_fix_system")
    conversation = Conversation(context.panel.models[0], system, JointFixReply, context.tools)
    code = context.code_for(findings[0])
    request = prompt("joint_fix", findings=findings, result=clash, code=code)
    for _ in ("first attempt", "repair"):
        if not (edits := conversation.ask(request).edits):
            break
        try:
            patched = apply_edits(store, head, edits)
        except StepError as error:
            result = FixResult(problem=f"it does not apply: {error.cause}")
        else:
            if not (result := check(patched)).problem:
                return patch_between(store, head, patched).decode()
        request = prompt("fix_repair", result=result.replace(test_findings=()))
    raise StepError(clash.problem)


def _merge(context: ReviewContext, patches: Sequence[bytes]) -> Snapshot:
    code = context.session.change.head
    for patch in patches:
        code = apply_patch(context.session.change.store, code, patch)
    return code
