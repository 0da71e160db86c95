"""Edits to the policy, to tools' settings and to CI. They are shown, and none of them blocks."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from reviewer.change import Change, FileChange, Snapshot
from reviewer.change.settings import Values, section
from reviewer.checks.integrity.rules import finding
from reviewer.findings import Finding
from reviewer.policy.schema import matches
from reviewer.project import Project
from reviewer.util.paths import folder_of
from reviewer.util.text import count, some, squeeze

_CI = re.compile(
    r"^\.github/(workflows|actions)/|^\.(circleci|buildkite)/|(^|/)(\.gitlab-ci\.yml|\.travis\.yml"
    r"|azure-pipelines\.yml|Jenkinsfile|\.pre-commit-config\.yaml|CODEOWNERS)$"
)
_SCRIPT = re.compile(
    r"(^|/)(Makefile|[jJ]ustfile|Taskfile\.ya?ml|tox\.ini|pyproject\.toml|package\.json"
    r"|noxfile\.py|tasks\.py|[^/]+\.sh)$"
)
_VERSION = re.compile(r"\b[0-9a-f]{40}\b|[<>=~^!]*\d[\d.]*|\bv(?=\d)|\blatest\b")
_SHOWN_LINES = 12


def edited_settings(project: Project) -> Iterator[Finding]:
    files = [file for file in project.files if file.kind == "text"]
    for file in files:
        if _is_policy(project, file):
            message = "the change edits the review's policy or rules; this review used the base's"
            yield _at(project.change, file, "policy-edited", message)
    yield from _tool_settings(project, files)
    yield from _ci(project, files)


def _at(change: Change, file: FileChange, rule: str, message: str, **details: str) -> Finding:
    side, line = change.head if file.new_path else change.base, min(file.added, default=None)
    line = line if details else None
    return finding(rule, message, side, file.path, line, removed=not file.new_path, details=details)


def _is_policy(project: Project, file: FileChange) -> bool:
    change, path, rule_files = project.change, file.path, project.policy.rule_files
    return (
        posixpath.basename(path) == ".review.toml"
        or path in map(change.tip.resolve, [".review.toml", *rule_files])
        or section(change.base, path, "review") != section(change.head, path, "review")
        or any(matches(rule_files, p or "") for p in (path, file.old_path))
    )


def _tool_settings(project: Project, files: list[FileChange]) -> Iterator[Finding]:
    """The files of one folder are read together, so a setting that only moves is not shown."""
    change, by_folder = project.change, defaultdict(list)
    for file in files:
        by_folder[folder_of(file.path)].append(file)
    for group in by_folder.values():
        edits, holder = [], group[0]
        for tool in project.rules.configured_tools:
            old = _settings(change.base, (file.old_path for file in group), tool)
            new = _settings(change.head, (file.new_path for file in group), tool)
            for key in sorted(key for key in old | new if old.get(key) != new.get(key)):
                was, now = (" ".join(side.get(key, ["(unset)"])) for side in (old, new))
                edits.append(f"{tool} {key}: {was} -> {now}")
                sides = (change.base, change.head)
                holder = next(
                    f
                    for f in group
                    if any(key in _settings(s, [f.old_path, f.path], tool) for s in sides)
                )
        if edits:
            message = f"the change edits {count(len(edits), 'setting')} of the project's tools"
            listed = some(edits, _SHOWN_LINES, "\n")
            yield _at(change, holder, "settings-edited", message, edits=listed)


def _settings(side: Snapshot, paths: Iterable[str | None], tool: str) -> Values:
    """By a name that leaves out the table which one kind of file puts the setting in."""
    table = re.compile(rf"^((tool[.:])?{tool}[.:])?(ini_options\.|lint\.)?")
    return {
        table.sub("", key).replace("-", "_"): tuple(
            word.lower() if word in ("True", "False") else word for word in value
        )
        for path in filter(None, paths)
        for key, value in section(side, path, tool).items()
    }


def _ci(project: Project, files: list[FileChange]) -> Iterator[Finding]:
    """Any edit to CI, and a script's edit to a line that names a test runner or a checker."""
    change, edits = project.change, {}
    names = "|".join(
        ["tests?", "unittest", "tox", "nox", "review", *project.rules.configured_tools]
    )
    for file in files:
        is_ci = any(_CI.search(path or "") for path in (file.old_path, file.new_path))
        if not is_ci and not (_SCRIPT.search(file.path) and _may_run_in_ci(change, file)):
            continue
        old = _live(change.base, file.old_path, file.removed)
        new = _live(change.head, file.new_path, file.added)
        lines = [f"- {old[text]}" for text in old if text not in new]
        is_checker = any(re.search(rf"(?<![\w.-])({names})\s", f"{line} ") for line in lines)
        lines += [f"+ {new[text]}" for text in new if text not in old]
        if lines and (is_ci or is_checker):
            edits[file] = lines
    if edits:
        paths = some([file.path for file in edits], 3)
        message = f"the change edits what CI runs or who must sign off: {paths}"
        listed = some([line for lines in edits.values() for line in lines], _SHOWN_LINES, "\n")
        yield _at(change, next(iter(edits)), "ci-edited", message, edits=listed)


def _may_run_in_ci(change: Change, file: FileChange) -> bool:
    """A shell script does only if CI or another script names the script."""
    path = file.old_path or file.path
    if not path.endswith(".sh"):
        return True
    callers = set(change.base.containing(posixpath.basename(path))) - {path}
    return any(_CI.search(caller) or _SCRIPT.search(caller) for caller in callers)


def _live(side: Snapshot, path: str | None, numbers: frozenset[int]) -> dict[str, str]:
    """Some lines, each by its text without comments and versions, so that a bump is no edit."""
    lines = (line for n, line in enumerate(side.lines(path or ""), 1) if n in numbers)
    live = (squeeze(re.sub(r"(^|\s)#.*", "", line)) for line in lines)
    return {_VERSION.sub("", line): line for line in live if line}
