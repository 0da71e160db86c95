"""What is under review: two snapshots of a repository and the difference between them."""

from reviewer.change.diff import FileChange, Hunk
from reviewer.change.revisions import Change, load_change
from reviewer.change.snapshot import Snapshot
from reviewer.change.store import Store

__all__ = ["Change", "FileChange", "Hunk", "Snapshot", "Store", "load_change"]
