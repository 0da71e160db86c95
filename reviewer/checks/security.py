"""The security check: the language's own scan for unsafe code, and secrets in added text."""

import re
from collections import Counter
from collections.abc import Iterator

from reviewer.change import FileChange, Snapshot
from reviewer.change.diff import LARGEST_TEXT
from reviewer.change.kinds import is_doc, is_generated, is_lock
from reviewer.checks.attribution import outcome_of
from reviewer.findings import Finding, StepResult
from reviewer.policy.schema import matches
from reviewer.project import Project
from reviewer.project.rules import Scan
from reviewer.util.masking import Secret, secrets_on_lines
from reviewer.util.text import some

_ALLOWED = re.compile(r"pragma: ?allowlist[ -]secret")
# Secrets are ASCII, which UTF-16 and UTF-32 spell with zero bytes between the characters.
_WIDE_TEXT = re.compile(rb"(?:[\t -~]\0{1,3}){12,}")


def check_security(project: Project) -> StepResult:
    scans = [scan for scan in (project.rules.unsafe_code(), _scan_secrets(project)) if scan.tool]
    findings = [finding for scan in scans for finding in scan.findings]
    large = [f.new_path for f in project.files if f.new_path and f.kind == "oversized"]
    unread = [path for path in large if not is_lock(path)]
    remarks = [f"too large to scan: {some(unread)}"] if unread else []
    listed = (project.policy.generated, project.policy.unchecked)
    if any(not (is_generated(p) or any(matches(each, p) for each in listed)) for p in unread):
        fix = "list a file of more than 8 MiB under `generated` or `unchecked` in the policy"
        return StepResult.of("security", "error", f"{remarks[0]}; {fix}", findings)
    if not scans:
        return StepResult.of("security", "skipped", "; ".join(remarks) or "no text was added")
    tools = " and ".join(scan.tool for scan in scans)
    return outcome_of("security", tools, findings, sum(scan.old for scan in scans), remarks)


def _scan_secrets(project: Project) -> Scan:
    change = project.change
    lines = {
        file.path: list(_added_lines(project, file))
        for file in project.files
        if file.new_path and not is_lock(file.path)
    }
    added = [(path, *found) for path in lines for found in _secrets(lines[path])]
    removed = Counter(
        secret.value
        for file in (change.files if added else ())
        if file.old_path and not is_lock(file.old_path)
        for _, text, secret in _secrets(
            list(_lines(change.base, file.old_path, file, file.removed))
        )
        if _is_reported(project, file.old_path, text, secret)
    )
    findings, old = {}, 0
    for path, number, text, secret in added:
        if not _is_reported(project, path, text, secret):
            continue
        if removed[secret.value] > 0:
            removed[secret.value] -= 1
            old += 1
        else:
            findings[path, number, secret.certain] = _finding(project, path, number, text, secret)
    return Scan("detect-secrets" if any(lines.values()) else "", list(findings.values()), old)


def _secrets(lines: list[tuple[int, str]]) -> list[tuple[int, str, Secret]]:
    return [(*lines[index], found) for index, found in secrets_on_lines([t for _, t in lines])]


def _added_lines(project: Project, file: FileChange) -> Iterator[tuple[int, str]]:
    """Every line counts as added in a file that comes from a place where less is reported."""
    old, head = file.old_path or file.path, project.change.head
    promoted = is_lock(old) or (_holds_examples(project, old) > _holds_examples(project, file.path))
    numbers = frozenset(range(1, len(head.lines(file.path)) + 1)) if promoted else file.added
    return _lines(head, file.path, file, numbers)


def _lines(
    side: Snapshot, path: str, file: FileChange, numbers: frozenset[int]
) -> Iterator[tuple[int, str]]:
    """Some lines of a file. Git cannot compare wide text by line, so all of that is given."""
    data = side.read(path) or b"" if path in side and side.size(path) <= LARGEST_TEXT else b""
    if b"\0" in data:
        for number, line in enumerate(data.split(b"\n"), 1):
            for text in _WIDE_TEXT.findall(line + b"\0"):
                yield number, text.replace(b"\0", b"").decode()
    if numbers and file.kind == "text":
        yield from ((n, text) for n, text in enumerate(side.lines(path), 1) if n in numbers)


def _holds_examples(project: Project, path: str) -> bool:
    return project.roles.is_test_code(path) or is_doc(path)


def _is_reported(project: Project, path: str, text: str, secret: Secret) -> bool:
    return secret.certain or not (_ALLOWED.search(text) or _holds_examples(project, path))


def _finding(project: Project, path: str, line: int, text: str, secret: Secret) -> Finding:
    # Tests of TLS need a key, and AWS spells the keys in its documentation with EXAMPLE.
    is_test_key = secret.kind == "Private Key" and project.roles.is_test_code(path)
    is_sample = is_test_key or "EXAMPLE" in secret.value
    return Finding(
        source="security",
        rule="secret" if secret.certain else "possible-secret",
        severity="high" if secret.certain else "medium",
        blocking=secret.certain and not is_sample and not _ALLOWED.search(text),
        path=path,
        line=line,
        excerpt=text[:400],
        message=f"{secret.kind} in an added line. If it is real, revoke it: git keeps it.",
        advice="Read it from the environment or, if it is a dummy, add `pragma: allowlist secret`.",
    )
