"""What a change does to the dependencies, and whether it declares all that it imports."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from reviewer.errors import StepError
from reviewer.findings import Detail, Finding, StepResult
from reviewer.languages.python.dependencies.declared import (
    Dependencies,
    DependencyChange,
    compare,
    dependency_files,
    dependency_folder,
    read_files,
)
from reviewer.languages.python.dependencies.requirements import CONDA, Declared
from reviewer.languages.python.dependencies.undeclared import undeclared_imports
from reviewer.languages.python.file_names import is_dependency_file
from reviewer.util.parallel import each
from reviewer.util.text import count

if TYPE_CHECKING:
    from reviewer.session import Session

_SHOWN = 25


def check_dependencies(session: Session) -> StepResult:
    """Adds nothing to the report of a change that has no bearing on dependencies."""
    changes: list[DependencyChange] = []
    added: dict[str, Declared] = {}
    for before, after in _changed_folders(session):
        changes += compare(before, after)
        known = {item.name for item in before.declared}
        added |= {item.name: item for item in after.declared if item.name not in known}
    findings = [_summary(session, list(dict.fromkeys(changes)))] if changes else []
    imports = (finding for project in session.projects for finding in undeclared_imports(project))
    findings += dict.fromkeys(imports)
    if index := session.policy.dependencies.index:
        wanted = [item for item in added.values() if item.is_from_index and item.group != CONDA]
        exist = each(lambda item: _is_on_index(index, item.name), wanted)
        findings += [_unknown(item) for item, found in zip(wanted, exist, strict=True) if not found]
    if not findings:
        return StepResult()
    return StepResult.of("dependencies", "fail", count(len(findings), "finding"), findings)


def _changed_folders(session: Session) -> Iterator[tuple[Dependencies, Dependencies]]:
    """The dependencies on each side, for every folder in which they may have changed."""
    change, pairs = session.change, set()
    for file in change.files:
        if is_dependency_file(file.path) or is_dependency_file(file.old_path or ""):
            pairs.add((dependency_folder(file.old_path or file.path), dependency_folder(file.path)))
        elif file.path.endswith((".txt", ".in")):  # a requirements file may include it
            pairs |= {(project.path, project.path) for project in session.projects}
    for old, new in sorted(pairs):
        yield (
            read_files(change.base, dependency_files(change.base, old)),
            read_files(change.head, dependency_files(change.head, new)),
        )


def _summary(session: Session, changes: list[DependencyChange]) -> Finding:
    """One finding for all of them. A lock file's many pins are only counted in its message."""
    groups: dict[str, list[str]] = {}
    for item in sorted(changes, key=lambda item: (item.locked, item.kind)):
        label = f"{item.kind} in the lock file" if item.locked else item.kind
        groups.setdefault(label, []).append(str(item))
    first = min(changes, key=lambda item: (item.locked, item.kind))
    lines = session.change.head.lines(first.path)
    file = session.change.by_new_path.get(first.path)
    added_lines = sorted(file.added) if file and not first.locked else []
    line = next((n for n in added_lines if first.name in lines[n - 1].lower()), None)
    is_addition = any(item.kind == "added" for item in changes)
    counts = ", ".join(f"{len(items)} {label}" for label, items in groups.items())
    return Finding(
        source="dependencies",
        rule="changed",
        severity="medium" if is_addition else "low",
        path=first.path,
        line=line,
        excerpt=lines[line - 1] if line else "",
        message=f"dependencies: {counts}",
        details=tuple(Detail(label=label, text=_listed(items)) for label, items in groups.items()),
        advice="Check that each added package is real, and is the one intended." * is_addition,
    ).identified("changed", sorted(map(str, changes)))


def _listed(items: list[str]) -> str:
    more = [f"and {len(items) - _SHOWN} more"] if len(items) > _SHOWN else []
    return "; ".join([*items[:_SHOWN], *more])


def _is_on_index(index: str, name: str) -> bool:
    import httpx2  # slow to import, and few policies name an index

    fix = "correct dependencies.index in the policy, or remove it"
    try:
        reply = httpx2.head(f"{index.rstrip('/')}/{name}/", follow_redirects=True, timeout=20)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise StepError(f"the package index could not be asked: {error}", fix) from None
    if reply.status_code not in (200, 404):
        raise StepError(f"the package index answered {reply.status_code} about {name}", fix)
    return reply.status_code == 200


def _unknown(item: Declared) -> Finding:
    return Finding(
        source="dependencies",
        rule="unknown-package",
        severity="high",
        path=item.path,
        message=f"{item.name} is not on the package index",
        advice="Correct or remove it: anyone could publish a package under that name.",
    ).identified("unknown-package", item.name)
