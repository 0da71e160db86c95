"""A patch as a model writes one: lines to replace."""

import posixpath
from collections.abc import Iterable

from reviewer.change import Snapshot, Store
from reviewer.errors import StepError
from reviewer.models import Reply


class Edit(Reply):
    path: str
    old: str
    """Whole lines of the file on the head, without line numbers. They must occur only once."""
    new: str
    """The lines that replace them."""


def apply_edits(store: Store, snapshot: Snapshot, edits: Iterable[Edit]) -> Snapshot:
    for edit in edits:
        path = posixpath.normpath(edit.path)
        if (data := snapshot.read(path)) is None:
            raise StepError(f"there is no file {path!r}")
        ending = "\r\n" if b"\r\n" in data else "\n"
        old, new = (
            text.replace("\r\n", "\n").replace("\n", ending).encode(errors="replace")
            for text in (edit.old, edit.new)
        )
        if (times := data.count(old)) != 1:
            raise StepError(f"the text to replace occurs {times} times in {path}, not once")
        entry = snapshot.entries[path]._replace(blob=store.write(data.replace(old, new)))
        snapshot = snapshot.with_files({path: entry})
    return snapshot
