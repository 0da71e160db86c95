"""What the hooks remember about a turn: everything from a person's prompt to the agent's stop."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from reviewer.findings import Frozen
from reviewer.hooks.baseline import Baseline, remove_old_files
from reviewer.util.cache import cache_folder, pin
from reviewer.util.files import write_whole
from reviewer.util.text import digest


class Turn(Frozen):
    session: str
    checkout: Path
    baseline: Baseline
    saw_prompt: bool = True
    """False if the prompt hook did not run, so that the baseline is only the last commit."""
    rounds: int = 0
    """How many times the agent has been sent back."""
    reviewed_tree: str = ""
    verdict: str = ""
    """What the person was told about `reviewed_tree`."""
    plan_sent_back: bool = False
    finished: bool = False

    def save(self) -> None:
        write_whole(_file(self.session, self.checkout), self.model_dump_json().encode())

    def keep_in_cache(self, files: Iterable[Path]) -> None:
        """A running turn needs its baseline, however full the cache is."""
        pin(_file(self.session, self.checkout).name, files)


def load_turn(session: str, checkout: Path) -> Turn | None:
    return _read(_file(session, checkout))


def unfinished_turns(session: str) -> list[Turn]:
    turns = map(_read, sorted(_folder().glob(f"{digest(session)}-*")))
    return [turn for turn in turns if turn and not turn.finished and turn.checkout.is_dir()]


def remove_old_turns() -> None:
    remove_old_files(_folder(), "*")
    remove_old_files(cache_folder("objects"), "*/??/*")


def _folder() -> Path:
    return cache_folder("turns")


def _file(session: str, checkout: Path) -> Path:
    return _folder() / f"{digest(session)}-{digest(checkout)}"


def _read(file: Path) -> Turn | None:
    with suppress(OSError, ValueError):
        return Turn.model_validate_json(file.read_bytes())
    return None
