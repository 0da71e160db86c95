"""mypy, with the base's settings, on the changed files and on all that could use them."""

import configparser
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from reviewer.change import Change, Snapshot
from reviewer.change.kinds import is_python, is_test
from reviewer.checks.attribution import Diagnostic, brought, findings_of, outcome_of
from reviewer.checks.mypy import MypyRun, run_mypy
from reviewer.checks.settings import judged, judged_tree, mypy_settings
from reviewer.errors import StepError
from reviewer.execution import Tree, Workspace
from reviewer.execution.roots import package_root
from reviewer.findings import Outcome

# Where our mypy stands in for the project's, these may only mean another version or fewer stubs.
_BY_VERSION = ("import-untyped", "unused-ignore", "redundant-cast")
# Settings do not say which files a project runs mypy on. With this many errors on the base, it
# plainly does not run it on its tests (True), or on its source (False).
_BACKLOG = {True: 5, False: 50}


def check_types(workspace: Workspace) -> Outcome:
    change = workspace.change
    changed = {path for path in (*change.by_old_path, *change.by_new_path) if is_python(path)}
    if not changed:
        return Outcome.of("types", "skipped", "no Python file changed")
    settings = mypy_settings(change.tip, workspace.project.path)
    options = _options(change.tip, settings)
    names = {package_root(side, path)[1] for side in (change.base, change.head) for path in changed}

    def tree_of(side: Snapshot) -> Tree:
        # A plugin is the project's code, which must not reach the tree that ruff reads.
        own = "plugins" in options
        return workspace.tree(judged(change, side)) if own else judged_tree(workspace, side)

    def run(side: Snapshot) -> MypyRun:
        paths = None
        if not options.keys() & {"files", "packages", "modules"}:
            paths = _targets(workspace, side, names, changed, options)
        if paths == []:
            return MypyRun(diagnostics=(), stopped=False)
        return workspace.cache.remember(
            ["mypy", workspace.fingerprint, side.id, change.tip.id, paths],
            MypyRun,
            lambda: _run_all(workspace, tree_of(side), settings, paths),
            keep=lambda result: not result.stopped,
        )

    head = run(change.head)
    base = run(change.base) if head.diagnostics else head
    new = brought(change, head.diagnostics, base.diagnostics)
    if head.stopped and not new:
        stop = head.diagnostics[-1]
        cause = f"mypy stops at an older error, {stop.path}:{stop.line}: {stop.message}"
        if settings:
            raise StepError(cause, "mend it on the base, or set types.enabled = false")
        return Outcome.of("types", "skipped", f"the base does not configure mypy, and {cause}")
    if base.stopped and not head.stopped:
        # The base's errors are unknown, so only those on the change's own lines are blamed on it.
        new = [d for d in new if _on_added_line(change, d)]
    if not workspace.python.has("mypy"):
        new = [d.but(blocking=False, severity="low") if d.rule in _BY_VERSION else d for d in new]
    if settings:
        backlog = Counter(is_test(d.path or "") for d in base.diagnostics)
        lax = {tests for tests, errors in backlog.items() if errors >= _BACKLOG[tests]}
        rated = [d.but(blocking=False) if is_test(d.path or "") in lax else d for d in new]
    else:
        rated = [d.but(blocking=False, severity="low") for d in new if d.rule != "import-untyped"]
    tool = "mypy" if settings else "mypy, without project settings"
    old = len(head.diagnostics) - len(new)
    return outcome_of("types", tool, findings_of(change, "types", rated), old)


def _on_added_line(change: Change, item: Diagnostic) -> bool:
    file = change.by_new_path.get(item.path or "")
    return file is not None and item.line in file.added


def _options(tip: Snapshot, settings: str | None) -> Mapping[str, Any]:
    text = tip.text(settings or "") or ""
    # mypy itself will say what is wrong with a file that cannot be parsed.
    with suppress(ValueError, KeyError, configparser.Error):
        if (settings or "").endswith(".toml"):
            return dict(tomllib.loads(text)["tool"]["mypy"])
        parser = configparser.RawConfigParser()
        parser.read_string(text)
        return dict(parser["mypy"])
    return {}


def _targets(
    workspace: Workspace,
    side: Snapshot,
    names: set[str],
    changed: set[str],
    options: Mapping[str, Any],
) -> list[str]:
    """The changed files, the rest of their packages, and every file that imports from those."""
    wanted = "|".join(sorted(name for name in names if name.isidentifier())) or "$^"
    imports = rf"^\s*(from|import)\s(.*[ ,.])?({wanted})([ ,.;]|\s*$)"
    importers = set(side.containing(imports, regex=True))
    exclude = options.get("exclude", [])
    patterns = [exclude.strip()] if isinstance(exclude, str) else exclude
    project = workspace.project
    return [
        path
        for path in side.files
        if is_python(path) and project.holds(path) and f"{path}i" not in side
        if path in changed or path in importers or package_root(side, path)[1] in names
        # mypy ignores its own `exclude` for files that are named.
        if not any(re.search(p, path.removeprefix(f"{project.path}/")) for p in patterns if p)
    ]


def _run_all(
    workspace: Workspace, tree: Tree, settings: str | None, paths: list[str] | None
) -> MypyRun:
    """One unparsable or same-named file stops mypy. Set it aside, and check the rest."""
    if paths is None:
        return run_mypy(workspace, tree, settings, [])
    found: list[Diagnostic] = []
    for batch in _batches(tree.snapshot, paths, set(workspace.change.by_new_path)):
        while batch:
            result = run_mypy(workspace, tree, settings, batch)
            found += [d for d in result.diagnostics if d not in found]
            if not result.stopped:
                break
            rest = [path for path in batch if path not in {d.path for d in result.diagnostics}]
            if rest == batch:
                return MypyRun(diagnostics=tuple(found), stopped=True)
            batch = rest
    return MypyRun(diagnostics=tuple(found), stopped=False)


def _batches(snapshot: Snapshot, paths: list[str], changed: set[str]) -> list[list[str]]:
    """Groups in which no two files have one module name, such as `conftest`."""
    batches: list[dict[str, str]] = []
    for path in sorted(paths, key=lambda path: path not in changed):
        root, top = package_root(snapshot, path)
        if not top.isidentifier() and posixpath.dirname(path) not in (root, ""):
            root = posixpath.dirname(path)
        module = posixpath.relpath(path, root).rpartition(".")[0].removesuffix("/__init__")
        batch = next((batch for batch in batches if module not in batch), None)
        if batch is None:
            batches.append(batch := {})
        batch[module] = path
    return [sorted(batch.values()) for batch in batches]
