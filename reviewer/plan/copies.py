"""Keeping the plan itself out of the code that a model may read and cite."""

from reviewer.change import Snapshot
from reviewer.plan.document import LARGEST, Plan


def copies_of(plan: Plan, snapshot: Snapshot) -> list[str]:
    """Found by content, because a plan that came through a pipe may be in the tree as well."""
    words = [word for word in plan.text.split() if word.isascii() and "\\" not in word]
    candidates = snapshot.containing(max(words, key=len)[:200]) if words else snapshot.files
    return [
        path
        for path in candidates
        if path in snapshot
        and snapshot.size(path) <= 2 * LARGEST
        and plan.is_copy(snapshot.read(path) or b"")
    ]
