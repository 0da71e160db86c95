"""Whether a reproduced failure is a defect, or a difference that the change means to make."""

from collections.abc import Sequence

from reviewer.errors import StepError
from reviewer.findings import Detail, Finding
from reviewer.model_review.context import ReviewContext
from reviewer.model_review.proofs.defences import DefenceReply, behaviour_change, check_defence
from reviewer.models import Conversation, prompt
from reviewer.testing import TestId
from reviewer.util.text import trim

_LABEL = "cross-examination"


def cross_examine(
    context: ReviewContext, finding: Finding, broken_by_fixes: Sequence[TestId] = ()
) -> Finding:
    """`broken_by_fixes` are the change's own tests that failed once the finding was fixed."""
    code = context.code_for(finding)
    green = trim(context.once_red(finding.tests), 8000)
    broken = broken_by_fixes[:10]
    request = prompt("cross_examine", finding=finding, code=code, broken=broken, green=green)
    model, system = context.other_model(finding), prompt("cross_examine_system")
    try:
        reply = Conversation(model, system, DefenceReply, context.tools).ask(request)
    except StepError as error:
        finding = finding.replace(cross_examination_error=error.cause)
        return _noted(finding, f"it did not finish ({error.cause}), so the finding blocks")
    finding = finding.replace(cross_examination_error="")
    if reply.defence == "none":
        return _noted(finding, f"no defence found. {reply.reason}")
    evidence = check_defence(context.session, finding, reply)
    if isinstance(evidence, str):
        return _noted(finding, f"a defence was offered and rejected: {evidence}")
    return behaviour_change(_noted(finding, reply.reason), reply, evidence)


def _noted(finding: Finding, result: str) -> Finding:
    others = [detail for detail in finding.details if detail.label != _LABEL]
    return finding.replace(details=[*others, Detail(label=_LABEL, text=result)])
