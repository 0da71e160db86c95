"""ruff's S rules on source, whatever the project selects, and secrets on added lines."""

import re
from collections import Counter

from reviewer.change import Change, Snapshot
from reviewer.change.kinds import is_lock, is_source, is_test
from reviewer.checks.attribution import Diagnostic, brought, findings_of, outcome_of
from reviewer.checks.ruff import our_ruff, run_ruff
from reviewer.checks.settings import judged_tree
from reviewer.execution import Workspace
from reviewer.findings import Outcome
from reviewer.masking import find_secrets

_HIGH = {
    *("S102", "S307"),  # exec, eval
    *("S301", "S302", "S506"),  # pickle, marshal, yaml.load
    *("S602", "S604", "S605", "S609"),  # a shell
    *("S608", "S610", "S611"),  # SQL built from strings
    *("S323", "S501", "S507"),  # TLS or host keys unchecked
    "S202",  # an archive extracted without a filter
}
# These fire on every assert and every subprocess call, safe or not.
_NOISE = ("S101", "S603", "S607")
_LOW = ("S110", "S112", "S311")
_ALLOWED = re.compile(r"pragma: ?allowlist[ -]secret")


def check_security(workspace: Workspace) -> Outcome:
    change = workspace.change
    paths = [file.new_path or "" for file in workspace.files]
    head = _scan(workspace, change.head, paths)
    base = (
        _scan(workspace, change.base, [f.old_path or "" for f in workspace.files]) if head else []
    )
    # An old problem counts as it stands; taking its `noqa` away does not make it new.
    code = brought(change, head, base)
    secrets, old_secrets = _secrets(change, workspace)
    on_secret = {(secret.path, secret.line) for secret in secrets}
    new = [d for d in code if (d.path, d.line) not in on_secret or d.severity == "high"]
    findings = findings_of(change, "security", [*new, *secrets])
    old = len(head) - len(code) + old_secrets
    return outcome_of("security", "ruff's S rules and detect-secrets", findings, old)


def _scan(workspace: Workspace, side: Snapshot, paths: list[str]) -> list[Diagnostic]:
    if not (paths := [path for path in paths if is_source(path) and path in side]):
        return []
    tree, ignored = judged_tree(workspace, side), (*_NOISE, *workspace.policy.security.ignore)
    options = ["--isolated", "--select", "S"]
    everything = run_ruff(workspace, tree, our_ruff(), paths, [*options, "--ignore-noqa"])
    everything = [d for d in everything if d.rule[0] == "S" and not d.rule.startswith(ignored)]
    standing = set(run_ruff(workspace, tree, our_ruff(), paths, options) if everything else ())
    found = []
    for item in everything:
        is_high = item.rule in _HIGH and "seems safe" not in item.message
        if item in standing:
            severity = "high" if is_high else "low" if item.rule in _LOW else "medium"
            found.append(item.but(severity=severity, blocking=is_high))
        elif is_high:
            # The author may have a reason, but a person has to see it.
            found.append(item.but(severity="high", blocking=False))
    return found


def _secrets(change: Change, workspace: Workspace) -> tuple[list[Diagnostic], int]:
    added = [
        (file.path, number, text, secret)
        for file in workspace.files
        if not is_lock(file.path)
        for number, text in change.added_lines(file)
        for secret in find_secrets(text)
    ]
    removed = Counter(
        secret.value
        for file in (change.files if added else ())
        if file.removed
        for number, text in enumerate(change.base.lines(file.old_path or ""), 1)
        if number in file.removed
        for secret in find_secrets(text)
    )
    found, old = [], 0
    for path, number, text, secret in added:
        allowed = bool(_ALLOWED.search(text))
        if removed[secret.value] > 0:
            removed[secret.value] -= 1
            old += 1
        elif secret.certain or not (allowed or is_test(path)):
            message = f"{secret.kind} in an added line. If it is real, revoke it: git keeps it."
            found.append(
                Diagnostic(
                    path=path,
                    line=number,
                    rule="secret" if secret.certain else "possible-secret",
                    message=message,
                    severity="high" if secret.certain else "medium",
                    blocking=secret.certain and not allowed,
                )
            )
    return found, old
