"""What `review init` reads in a checkout."""

import tomllib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from reviewer.change import Snapshot, Store
from reviewer.change.settings import table
from reviewer.change.worktree import capture
from reviewer.errors import UsageError
from reviewer.execution.scratch import scratch_folder


@dataclass(frozen=True)
class Checkout:
    root: Path
    files: Snapshot
    """The working tree."""

    @property
    def has_policy_table(self) -> bool:
        try:
            settings = tomllib.loads(self.files.text("pyproject.toml") or "")
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"pyproject.toml is not valid TOML: {error}", "correct it") from None
        return "review" in table(settings, "tool")


@contextmanager
def open_checkout(folder: Path) -> Iterator[Checkout]:
    with scratch_folder() as scratch, closing(Store(folder, scratch)) as store:
        tree, _ = capture(store, staged=False)
        yield Checkout(store.root, Snapshot.of(store, tree))
