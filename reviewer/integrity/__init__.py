"""Whether green tests mean anything: what a change hides, games or loosens."""

from reviewer.execution import Workspace
from reviewer.findings import Outcome
from reviewer.integrity.guards import loosened_guards
from reviewer.integrity.locked import locked_edits
from reviewer.text import count


def check_integrity(workspace: Workspace) -> Outcome:
    findings = [*locked_edits(workspace), *loosened_guards(workspace)]
    failed = any(finding.needs_answer for finding in findings)
    summary = count(len(findings), "finding")
    return Outcome.of("integrity", "fail" if failed else "pass", summary, findings)
