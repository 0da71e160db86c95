"""Acceptance tests that the base's policy puts out of a change's reach."""

from collections.abc import Iterator

from reviewer.execution import Workspace
from reviewer.findings import Finding
from reviewer.integrity.rules import finding
from reviewer.policy.schema import matches


def locked_edits(workspace: Workspace) -> Iterator[Finding]:
    change = workspace.change
    for file in workspace.files:
        if not file.old_path or not matches(workspace.policy.locked, file.old_path):
            continue
        if file.new_path == file.old_path:
            message = "the change edits a file that the base's policy locks"
            line = min(file.added, default=None)
            yield finding("locked-edited", message, change.head, file.path, line)
        else:
            verb = "moves" if file.new_path else "removes"
            message = f"the change {verb} a file that the base's policy locks"
            yield finding("locked-edited", message, change.base, file.old_path, removed=True)
