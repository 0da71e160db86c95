"""Findings that a person has set aside in a checkout.

They are stored outside it, so that no change can bring its own.
"""

from contextlib import suppress
from pathlib import Path

from reviewer.change import Change
from reviewer.findings import Finding, Report, ordered
from reviewer.languages import outline
from reviewer.util.cache import cache_home, state_folder
from reviewer.util.files import write_whole
from reviewer.util.text import decode, digest


def apply_waivers(change: Change, report: Report) -> Report:
    """The report, in which each finding that has a waiver shows it and does not block."""
    waived = waived_ids(change.store.root)

    def apply(finding: Finding) -> Finding:
        if finding.id in waived:
            with suppress(OSError):
                return finding.with_waiver(decode(_file(change, finding).read_bytes()))
        return finding

    return report.replace(findings=ordered(map(apply, report.findings))) if waived else report


def waived_ids(checkout: Path) -> set[str]:
    """Of the findings that have a waiver, even one that has lapsed."""
    return {file.name.partition("-")[0] for file in _folder(checkout).glob("*")}


def save_waiver(change: Change, finding: Finding, reason: str) -> None:
    write_whole(_file(change, finding), reason.encode(errors="replace"))


def remove_waiver(change: Change, finding: Finding) -> None:
    _file(change, finding).unlink(missing_ok=True)


def _folder(checkout: Path) -> Path:
    """Waivers that release 0.1.0 stored in the cache are moved here first."""
    folder = state_folder("waivers") / digest(checkout)
    old = cache_home() / "waivers" / folder.name
    for file in old.glob("*") if old != folder else ():
        with suppress(OSError):
            write_whole(folder / file.name, file.read_bytes())
            file.unlink()
    return folder


def _file(change: Change, finding: Finding) -> Path:
    """Named after the finding's code, so that a waiver is not found once that code changes."""
    # A model words the same finding differently each time. A tool's new message is a new problem.
    message = finding.message if finding.evidence == "fact" else ""
    return _folder(change.store.root) / f"{finding.id}-{digest(message, _code(change, finding))}"


def _code(change: Change, finding: Finding) -> object:
    """The function or class around the finding, else its file, else the whole tree."""
    if not (path := finding.path):
        return change.head.id
    removed = finding.side == "base"
    side, head_path = (change.base, change.new_path(path) or "") if removed else (change.head, path)
    if not (around := outline(side, path).around(finding.line or 0)):
        return change.head.entries.get(head_path)
    # For removed code this is what the head has under that name, which may be nothing.
    lines = change.head.lines(head_path)
    return [
        lines[scope.lines.start - 1 : scope.lines.stop - 1]
        for scope in outline(change.head, head_path).scopes
        if scope.names == around[-1].names
    ]
