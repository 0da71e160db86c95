"""ruff, with the base's settings."""

import posixpath
import re
from collections import Counter
from functools import cache, partial
from pathlib import Path

from reviewer.change.kinds import is_python
from reviewer.checks.attribution import Diagnostic, brought, findings_of, outcome_of
from reviewer.checks.ruff import our_ruff, run_ruff
from reviewer.checks.settings import configures_ruff, judged_tree, selected_rules
from reviewer.errors import StepError
from reviewer.execution import Tree, Workspace
from reviewer.findings import Outcome

# What is wrong in any project: syntax errors, unreadable source and undefined names.
_BROKEN = ("invalid-syntax", "E999", "E902", "F821", "F822", "F823")
_CLASSIC = re.compile(r"E[479]|F\d")  # on by default in every version
_BACKLOG = 5
_BARE = ("--isolated", "--select", "E9,F")
_UNREADABLE_SETTINGS = re.compile(
    r"Failed to (parse|load)|Required version|[Uu]nknown rule|removed"
)


def check_lint(workspace: Workspace) -> Outcome:
    paths = [
        f.path for f in workspace.files if is_python(f.path) and f.path in workspace.change.head
    ]
    if not paths:
        return Outcome.of("lint", "skipped", "no Python file was added or edited")
    configured = cache(partial(configures_ruff, workspace.change.tip))
    with_settings = {path for path in paths if configured(posixpath.dirname(path))}
    ruff = workspace.python.program("ruff") or our_ruff()
    try:
        return _lint(workspace, ruff, paths, with_settings)
    except StepError as error:
        is_ours = ruff.samefile(our_ruff())
        if not is_ours or not with_settings or not _UNREADABLE_SETTINGS.search(error.cause):
            raise
        note = (
            "The project has no ruff of its own, and Demur's cannot read the base's ruff settings,"
            " so lint blocks only on syntax errors and undefined names. Install the project's ruff"
            f" version to apply them. ({error.cause.splitlines()[-1].strip()})"
        )
        return _lint(workspace, ruff, paths, set()).but(notes=[note])


def _lint(workspace: Workspace, ruff: Path, paths: list[str], with_settings: set[str]) -> Outcome:
    change = workspace.change
    head = _run(workspace, ruff, judged_tree(workspace, change.head), paths, with_settings)
    new = head
    if head:
        # A renamed file is judged at its new path, because settings can go by path.
        files = [file for file in workspace.files if is_python(file.old_path or "")]
        old_names = {file.path: file.old_path or "" for file in files}
        renamed = {at: change.base.entries[was] for at, was in old_names.items() if at != was}
        tree = judged_tree(workspace, change.base.with_files(renamed))
        deleted = old_names.keys() - set(paths) if with_settings else set()
        present = [path for path in old_names if path in tree.snapshot]
        base = _run(workspace, ruff, tree, present, with_settings | deleted)
        new = brought(change, head, [d.but(path=old_names.get(d.path or "")) for d in base])
        if ruff.samefile(our_ruff()):
            new = _as_a_stand_in(new, base, selected_rules(change.tip))
    tool = "ruff" if with_settings else "ruff, without project settings"
    return outcome_of("lint", tool, findings_of(change, "lint", new), len(head) - len(new))


def _as_a_stand_in(
    new: list[Diagnostic], base: list[Diagnostic], selected: set[str]
) -> list[Diagnostic]:
    """The project's own version may lack a rule, or not have it on by default. So one blocks only
    if the settings select it and the base keeps to it.
    """
    backlog = Counter(item.rule for item in base)

    def is_held(rule: str) -> bool:
        # "S" selects S101 and not SIM101. Only "PL" spans several prefixes.
        letters = rule.rstrip("0123456789")
        names = {rule[:end] for end in range(len(letters), len(rule) + 1)}
        # A base with any problem at all shows that "ALL" meant fewer rules to the project.
        names |= set() if base else {"ALL"}
        names |= {"PL"} if letters.startswith("PL") else set()
        return bool(names & selected) and backlog[rule] < _BACKLOG

    return [
        d
        if d.rule in _BROKEN or _CLASSIC.match(d.rule) or is_held(d.rule)
        else d.but(blocking=False, severity="low")
        for d in new
    ]


def _run(
    workspace: Workspace, ruff: Path, tree: Tree, paths: list[str], with_settings: set[str]
) -> list[Diagnostic]:
    run = partial(run_ruff, workspace, tree, ruff)
    by_settings = run([path for path in paths if path in with_settings], ["--force-exclude"])
    bare = run([path for path in paths if path not in with_settings], _BARE)
    return [
        *(d.but(severity="high") if d.rule in _BROKEN else d for d in by_settings),
        *(
            d.but(severity="high") if d.rule in _BROKEN else d.but(severity="low", blocking=False)
            for d in bare
        ),
    ]
