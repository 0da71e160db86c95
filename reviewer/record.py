"""The last review of each checkout, kept so that its findings can be disputed."""

from contextlib import suppress
from pathlib import Path

from reviewer.cache import cache_home, write_whole
from reviewer.change import Change
from reviewer.findings import Frozen, Report
from reviewer.text import digest


class Record(Frozen):
    report: Report
    base: str
    policy: str | None
    python: str | None
    models: tuple[str, ...]
    authors: tuple[str, ...]
    contents: dict[str, str]
    """A hash of each changed file, by the hash of its path."""

    def still_describes(self, change: Change) -> bool:
        """A file that was added since, such as the test for a dispute, does not matter."""
        now = contents(change)
        added = {digest(file.path) for file in change.files if not file.old_path}
        return self.contents.items() <= now.items() and now.keys() - self.contents.keys() <= added


def contents(change: Change) -> dict[str, str]:
    return {digest(f.path): digest(change.head.entries.get(f.path)) for f in change.files}


def _path(checkout: Path) -> Path:
    return cache_home() / "reviews" / digest(checkout)


def save(checkout: Path, record: Record) -> None:
    with suppress(OSError):
        # If the disk is full, no record is better than an earlier review's.
        _path(checkout).unlink(missing_ok=True)
        write_whole(_path(checkout), record.model_dump_json().encode())


def load(checkout: Path) -> Record | None:
    with suppress(OSError, ValueError):
        return Record.model_validate_json(_path(checkout).read_bytes())
    return None
