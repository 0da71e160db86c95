"""Source that a change imports and that git ignores, so that a fresh clone would lack it."""

import ast
import os
import posixpath
import re
from collections.abc import Iterator

from reviewer.change import Snapshot
from reviewer.change.kinds import is_generated
from reviewer.findings import Finding
from reviewer.languages.python.imports import imported_stems, required_imports
from reviewer.languages.python.nodes import module, span
from reviewer.project import Project

_BUILD_FILES = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|(hatch_|pdm_)?build\.py|Makefile)$"
)


def ignored_source(project: Project) -> Iterator[Finding]:
    change, checkout = project.change, project.trees.checkout
    missing: dict[str, tuple[str, int]] = {}
    for file in project.files:
        for node, stem in _imports(change.head, file.path, project.path) if file.added else ():
            if file.added.isdisjoint(span(node)):
                continue
            line = node.lineno
            paths = (f"{stem}.py", f"{stem}/__init__.py")
            if not any(path in change.head.entries or path in change.base for path in paths):
                missing |= {p: (file.path, line) for p in paths if os.path.isfile(checkout / p)}
    ignored = project.tests.withheld.ignored if missing else []
    for path, (importer, line) in missing.items():
        is_ignored = any(f"{path}/".startswith(f"{top}/") for top in ignored)
        if is_ignored and not _is_built(project, path):
            yield Finding(
                source="tests",
                rule="ignored-source",
                severity="high",
                blocking=True,
                path=importer,
                line=line,
                message=f"this imports {path}, which git ignores, so a fresh clone lacks it",
                excerpt=change.head.lines(importer)[line - 1],
                advice="Correct the .gitignore pattern that matches it, and add the file.",
            ).identified("ignored-source", path)


def _imports(side: Snapshot, path: str, project: str) -> Iterator[tuple[ast.stmt, str]]:
    nodes = required_imports(module(side, path))
    return ((node, stem) for node in nodes for stem in imported_stems(side, path, node, project))


def _is_built(project: Project, path: str) -> bool:
    """Whether a build makes the file, or the base already relies on it being there."""
    head, base = project.change.head, project.change.base
    stem = path.removesuffix(".py").removesuffix("/__init__")
    folder, name = posixpath.split(stem)
    scripts = (head.text(file) or "" for file in head.files if _BUILD_FILES.search(file))
    if is_generated(path) or any(
        f"{posixpath.basename(folder)}/{name}" in text for text in scripts
    ):
        return True
    users = (p for p in base.containing(name) if p.endswith(".py"))
    return any(stem in (found for _, found in _imports(base, user, project.path)) for user in users)
