"""Uncommitted work that a turn threw away, and that only the saved tree still holds."""

import shlex

from reviewer.change import Snapshot, Store
from reviewer.hooks.turns import Turn
from reviewer.util.text import printable, some

_FEWEST_LINES = 5
"""A file that loses all of this many uncommitted lines was reset, and not merely edited."""


def discarded_work(store: Store, turn: Turn, tree: str) -> str:
    """What to tell the person. Empty if nothing was lost."""
    start = turn.start or turn.baseline.commit
    if not (turn.baseline.head and turn.saw_prompt):
        return ""
    names = (turn.baseline.head, turn.baseline.commit, start, tree)
    committed, settled, before, now = (Snapshot.of(store, name) for name in names)

    def is_lost(path: str) -> bool:
        if now.entries.get(path) in (None, committed.entries.get(path)):
            return True
        added = set(filter(str.strip, before.lines(path))) - set(committed.lines(path))
        return len(added) >= _FEWEST_LINES and added.isdisjoint(now.lines(path))

    # Where only open work differs from the last commit, undoing it is what was asked for.
    uncommitted = {path for path, _ in settled.entries.items() - committed.entries.items()}
    lost = [
        path
        for path, entry in before.entries.items() - now.entries.items()
        if path in uncommitted and entry.is_file and entry != committed.entries.get(path)
        if now.entries.get(path) != settled.entries.get(path) and is_lost(path)
    ]
    kept = (
        _blobs_in_git(store, turn) | {entry.blob for entry in now.entries.values()} if lost else ()
    )
    if not (lost := sorted(path for path in lost if before.entries[path].blob not in kept)):
        return ""
    objects = f"GIT_ALTERNATE_OBJECT_DIRECTORIES={shlex.quote(str(store.saved_objects))}"
    restore = shlex.join(["git", "restore", f"--source={start[:12]}", "--", *lost[:20]])
    return printable(
        f"Demur: this turn discarded uncommitted work in {some(lost)}. To get it back, run this in"
        f" {store.root} within a day:\n  {objects} {restore}"
    )


def _blobs_in_git(store: Store, turn: Turn) -> set[str]:
    """Those of the commits and stashes that were made since the prompt."""
    options = ("--objects", "--no-object-names", "--ignore-missing", "--all", "--stdin")
    older = "".join(f"^{tip}\n" for tip in turn.baseline.tips)
    return set(store.run("rev-list", *options, stdin=older.encode()).decode().split())
