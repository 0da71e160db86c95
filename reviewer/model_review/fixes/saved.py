"""`review fix`: the proved fixes of the last review, with their tests, as one patch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reviewer.change import Snapshot
from reviewer.change.patches import apply_patch, patch_between
from reviewer.errors import StepError, UsageError
from reviewer.execution.scratch import scratch_folder
from reviewer.findings import Finding, Fix, Report
from reviewer.model_review.proofs.placement import lasting_path
from reviewer.model_review.reopen import find, load_last, reopen
from reviewer.session import Session
from reviewer.util.files import write_all, write_whole


@dataclass(frozen=True)
class Fixes:
    patch: bytes
    paths: list[str]
    tests: dict[str, str]
    """The path of the test that comes with each fix, by the finding's id."""
    conflicts: list[str]
    """The ids of the findings that were left out, because an earlier fix edits the same lines."""
    proved_together: bool


def saved_fixes(repo: Path, ids: Sequence[str], *, apply: bool) -> Fixes:
    """With `apply`, the patch is also written to the working tree. It is never staged."""
    last = load_last(repo)
    findings = [last.as_run(finding) for finding in _chosen(last.report, ids)]
    if (joint := last.joint_fix) and joint.findings == {finding.id for finding in findings}:
        findings = [each.replace(fix=Fix(patch=joint.patch, proved=True)) for each in findings]
    with reopen(repo, last, working_tree=apply) as session:
        fixes = _combine(session, findings)
        if apply:
            _write(session, fixes)
        return fixes


def _write(session: Session, fixes: Fixes) -> None:
    """Git empties a file before it writes the file, so it patches copies of the user's."""
    store = session.change.store
    with scratch_folder() as copies:
        session.change.head.only([]).check_out(copies)  # .gitattributes decides the line endings
        try:
            for path in fixes.paths:
                file = store.root / path
                if file.resolve() != file:
                    raise StepError(f"{path} is behind a symbolic link")
                if file.exists():
                    write_whole(copies / path, file.read_bytes())
            store.run("apply", "--whitespace=nowarn", stdin=fixes.patch, work_tree=copies)
            patched = {store.root / path: (copies / path).read_bytes() for path in fixes.paths}
        except StepError as error:
            raise UsageError(f"nothing was written: {error.cause}", "run `review` again") from None
    write_all(patched)


def _chosen(report: Report, ids: Sequence[str]) -> list[Finding]:
    proved = [finding for finding in report.findings if finding.fix and finding.fix.proved]
    for finding in (find(report, finding_id) for finding_id in ids):
        if finding not in proved:
            others = ", ".join(each.id for each in proved)
            fix = f"one that has: {others}" if others else "see the notes in its report"
            raise UsageError(f"{finding.id} has no proved fix", fix)
    if not proved:
        fix = "run `review` with a model; it writes a fix for each finding that it reproduces"
        raise UsageError("the last review has no proved fix", fix)
    return (
        [f for f in proved if f.id in ids] if ids else [f for f in proved if not f.waiver] or proved
    )


def _combine(session: Session, findings: Sequence[Finding]) -> Fixes:
    store, head = session.change.store, session.change.head
    code: Snapshot = head
    applied: set[str] = set()
    tests, conflicts = {}, []
    for finding in findings:
        assert finding.fix and finding.proof
        try:
            if finding.fix.patch not in applied:
                code = apply_patch(store, code, finding.fix.patch.encode())
        except StepError as error:
            if not applied:
                cause = f"the fix for {finding.id} does not apply: {error.cause}"
                raise UsageError(cause, "run `review` again") from None
            conflicts.append(finding.id)
            continue
        applied.add(finding.fix.patch)
        path = lasting_path(session.project_for(finding.path or ""), code, finding.proof.test)
        code = code.with_files({path: finding.proof.test.encode()})
        tests[finding.id] = path
    paths = [path for path, entry in code.entries.items() if entry != head.entries.get(path)]
    return Fixes(patch_between(store, head, code), paths, tests, conflicts, len(applied) == 1)
