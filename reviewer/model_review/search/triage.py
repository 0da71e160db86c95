"""Which changed files a model should read."""

import re

from reviewer.change import Change, FileChange
from reviewer.change.attributes import marked_as_generated
from reviewer.change.kinds import is_generated, is_lock
from reviewer.findings import StepResult, Unreviewed
from reviewer.policy import Policy
from reviewer.policy.schema import matches


def triage(change: Change, policy: Policy) -> tuple[list[FileChange], list[Unreviewed]]:
    """The files that a model should read, and the rest with the reason."""
    readable, unread = [], []
    marked = marked_as_generated(change.tip, [file.path for file in change.files])
    for file in change.files:
        if is_lock(file.path):
            unread.append(Unreviewed(path=file.path, reason="lock file"))
        elif file.path in marked or _is_generated(change, policy, file):
            unread.append(Unreviewed(path=file.path, reason="generated"))
        elif file.kind == "oversized":
            reason = "larger than 8 MiB; if it is generated, list it in the policy's `generated`"
            is_required = not matches(policy.unchecked, file.path)
            unread.append(Unreviewed(path=file.path, reason=reason, required=is_required))
        elif file.kind != "text":
            unread.append(Unreviewed(path=file.path, reason=file.kind))
        else:
            readable.append(file)
    return readable, unread


def _is_generated(change: Change, policy: Policy, file: FileChange) -> bool:
    if is_generated(file.path) or matches(policy.generated, file.path):
        return True
    # The marker must be on the base. Otherwise a change could hide any file by adding a comment.
    start = change.base.lines(file.old_path or "")[:3] if file.kind == "text" else []
    return any(re.search(r"^\W+.*(@generated|[Gg]enerated.*DO NOT EDIT)", line) for line in start)


def skipped_model_review(change: Change, policy: Policy, why: str) -> StepResult:
    """The reviewer's line in a report for which no model was asked."""
    readable, unread = triage(change, policy)
    unread = [file.replace(required=False) for file in unread]
    unread += [Unreviewed(path=file.path, reason="no model ran") for file in readable]
    return StepResult.of("reviewer", "skipped", f"no model ran ({why})").replace(unreviewed=unread)
