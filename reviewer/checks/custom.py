"""A check that the policy adds: any command that gives SARIF, JUnit or an exit code."""

import re
from dataclasses import dataclass

from reviewer.change import Snapshot
from reviewer.checks.attribution import Diagnostic, brought, findings_of, outcome_of
from reviewer.checks.formats import UNREADABLE, read_junit, read_sarif
from reviewer.errors import StepError
from reviewer.execution import Workspace
from reviewer.findings import Detail, Finding, Outcome
from reviewer.policy.schema import CustomCheck, matches
from reviewer.text import trim


@dataclass(frozen=True)
class _Result:
    failed: bool
    output: str
    diagnostics: list[Diagnostic]
    passed_tests: bool = True


def check_custom(workspace: Workspace, check: CustomCheck) -> Outcome:
    change = workspace.change
    touched = (*change.by_old_path, *change.by_new_path)
    if check.paths and not any(matches(check.paths, path) for path in touched):
        return Outcome.of(check.name, "skipped", "none of its paths changed")
    head = _run(workspace, check, change.head)
    base = _Result(False, "", [])
    is_new_folder = check.cwd != "." and not any(
        p.startswith(f"{check.cwd}/") for p in change.base.files
    )
    if head.failed and not is_new_folder:
        try:
            base = _run(workspace, check, change.base)
        except StepError as error:
            cause = f"it fails, and on the base {error.cause}"
            return Outcome.of(check.name, "error", cause, output=head.output)
    if check.format == "exit":
        return _by_exit_code(check, head, base)
    if check.format == "junit":
        failing = {item.rule for item in base.diagnostics}
        new = [
            item.but(rule="failing-test", message=f"{item.rule} fails: {item.message}")
            for item in head.diagnostics
            if item.rule not in failing
        ]
        if not new and not head.passed_tests:
            return Outcome.of(check.name, "error", "no test passed", output=head.output)
    else:
        new = brought(change, head.diagnostics, base.diagnostics)
    rated = [item.but(blocking=item.blocking and check.blocking) for item in new]
    findings = findings_of(change, check.name, rated)
    return outcome_of(check.name, check.format, findings, len(head.diagnostics) - len(new))


def _run(workspace: Workspace, check: CustomCheck, side: Snapshot) -> _Result:
    tree = workspace.tree(side)
    report = tree.folder / check.cwd / check.report if check.report else tree.io / "report"
    if report.parent.resolve() == report.parent:
        report.unlink(missing_ok=True)  # the change may bring a report of its own
    words = [word.replace("{python}", str(workspace.python.executable)) for word in check.command]
    names_report = check.report or any("{report}" in word for word in words)
    seen_at = tree.root / check.cwd / check.report if check.report else report
    ran = workspace.run(
        tree,
        [word.replace("{report}", str(seen_at)) for word in words],
        cwd=check.cwd,
        env={"PYTHONPATH": ":".join(workspace.import_path(tree))},
        pass_env=check.env,
        network=check.network,
        seconds=check.seconds,
        stdout=None if check.format == "exit" or names_report else report,
    )
    output = trim(workspace.tidy(ran.output).strip(), 8000)
    if ran.code not in (0, *check.failure_codes) or output.startswith("bwrap: execvp"):
        fix = "see its failure_codes; a program outside the system's folders needs sandbox.mounts"
        raise StepError(f"{check.command[0]} {ran.ending}: {trim(output, 1000)}", fix)
    if check.format == "exit":
        return _Result(ran.code != 0, output, [])
    data = tree.read(report) or b""
    try:
        if check.format == "sarif":
            diagnostics, passed = read_sarif(data, tree, check.cwd), True
        else:
            diagnostics, passed = read_junit(data, tree, check.cwd)
    except UNREADABLE as error:
        cause = f"its {check.format} report is unusable ({error if data else 'there is none'})"
        raise StepError(f"{cause}: {trim(output, 1000)}") from None
    if ran.code and not diagnostics:
        raise StepError(f"{check.command[0]} {ran.ending}, but its report lists nothing: {output}")
    diagnostics = [item.but(message=workspace.tidy(item.message)) for item in diagnostics]
    return _Result(bool(diagnostics), output, diagnostics, passed)


def _by_exit_code(check: CustomCheck, head: _Result, base: _Result) -> Outcome:
    if not head.failed:
        return Outcome.of(check.name, "pass", "exited with code 0", output=head.output)
    known = set(map(_shape, base.output.splitlines()))
    news = [line for line in head.output.splitlines() if _shape(line) not in known]
    if base.failed and not news:
        summary = "fails on the base in the same words"
        return Outcome.of(check.name, "pass", summary, output=head.output, old=1)
    # One exit code cannot tell an old failure from a new one behind it, so a person must look.
    summary = (
        "fails on the base too, but says more now" if base.failed else "fails, unlike the base"
    )
    finding = Finding(
        source=check.name,
        rule="failed",
        severity="high",
        blocking=check.blocking and not base.failed,
        message=f"{check.name} {summary}",
        details=(Detail(label="output", text=trim("\n".join(news), 1200)),) if news else (),
    ).identified("failed")
    return Outcome.of(check.name, "fail", summary, [finding], output=head.output, old=base.failed)


def _shape(line: str) -> str:
    return re.sub(r"\d+", "0", line).strip()
