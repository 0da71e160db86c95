"""From diagnostics to a report in which each problem stands once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from reviewer.checks.attribution import Diagnostic, findings_of, outcome_of
from reviewer.checks.tools.compare import Comparison
from reviewer.findings import Detail, Finding, StepResult
from reviewer.policy import Policy
from reviewer.policy.schema import STATIC_CHECKS
from reviewer.project import Project


def reportable(project: Project, source: str, diagnostics: Iterable[Diagnostic]) -> list[Finding]:
    """Findings without the minor ones, and with one note for each rule in a file."""
    diagnostics = list(diagnostics)
    blocking, notes = [], defaultdict(list)
    findings = findings_of(project.change, source, diagnostics)
    for item, finding in zip(diagnostics, findings, strict=True):
        if finding.blocking or project.policy.block.apply(finding).blocking:
            blocking.append(finding)
        elif not item.minor:
            notes[finding.path, finding.rule, finding.severity].append(finding)
    return blocking + [_as_one(group) for group in notes.values()]


def _as_one(group: list[Finding]) -> Finding:
    first, *rest = group
    listed = "\n".join(f"line {finding.line}: {finding.message}" for finding in rest[:10])
    detail = Detail(label=f"{len(rest)} more in this file", text=listed)
    return first.replace(details=[detail]) if rest else first


def check_result(
    project: Project, check: str, own: Sequence[Comparison], ours: Comparison
) -> StepResult:
    """One result from the project's own tools, and from Demur's search for crashes."""
    diagnostics = [item for result in own for item in result.new]
    # On a line that both report, the crash says more, and blocks whatever the settings say.
    crashes = {(item.path, item.line, item.rule) for item in ours.new if item.blocking}
    diagnostics = [d for d in diagnostics if (d.path, d.line, d.rule) not in crashes]
    labels = [result.label for result in own if result.label]
    diagnostics += [item for item in ours.new if item.blocking or not labels]
    findings = reportable(project, check, diagnostics)
    findings += [edit for result in own for edit in result.edits]
    remarks = list(dict.fromkeys(remark for result in (*own, ours) for remark in result.remarks))
    remarks += ours.gaps  # the project does not ask for Demur's own search
    if gaps := list(dict.fromkeys(gap for result in own for gap in result.gaps)):
        return StepResult.of(check, "error", "; ".join(gaps), findings)
    if labels:
        return outcome_of(check, ", ".join(labels), findings, sum(r.old for r in own), remarks)
    label = f"{ours.label}, for crashes only" if own else f"{ours.label}, without project settings"
    if findings or (ours.label and not own):
        return outcome_of(check, label, findings, 0, remarks)
    remarks += [f"Demur's {ours.label} found nothing that would crash"] if ours.label else []
    return StepResult.of(check, "skipped", "; ".join(remarks) or "the changed files are excluded")


def merge_repeats(policy: Policy, result: StepResult) -> StepResult:
    """One finding for a settings file, and one for a line, however many checks report them."""
    kept: dict[object, Finding] = {}
    relaxed = {finding.path for finding in result.findings if finding.rule == "relaxed-settings"}
    for index, finding in enumerate(result.findings):
        is_repeat = finding.rule == "settings-edited" and finding.path in relaxed
        if is_repeat and not policy.block.apply(finding).blocking:
            continue
        key: object = index
        if finding.source in STATIC_CHECKS:
            line = finding.line, finding.message
            key = (finding.path, finding.rule, None if finding.rule == "relaxed-settings" else line)
        kept[key] = _merged(policy, kept[key], finding) if key in kept else finding
    return result.replace(findings=kept.values())


def _merged(policy: Policy, first: Finding, second: Finding) -> Finding:
    blocks = [policy.block.apply(finding).blocking for finding in (first, second)]
    if first.rule != "relaxed-settings" or second.message in first.message:
        return second if blocks == [False, True] else first
    return first.replace(
        severity="high",
        blocking=first.blocking or blocks[1],
        message=f"{first.message}; {second.message}",
        details=first.details + second.details,
        advice=second.advice,
    )
