"""ruff's S rules on changed source, whatever the project selects."""

import posixpath
from collections.abc import Iterable

from reviewer.change import Snapshot
from reviewer.change.kinds import is_python
from reviewer.checks.attribution import Diagnostic, new_diagnostics
from reviewer.checks.tools.invocations import Invocation
from reviewer.checks.tools.job import ToolJob
from reviewer.checks.tools.results import reportable
from reviewer.languages.python.imports import package_root
from reviewer.languages.python.tools.constants import builds_only_constants
from reviewer.languages.python.tools.crashes import as_utf8
from reviewer.languages.python.tools.linters import run_ruff
from reviewer.languages.python.tools.programs import our_program
from reviewer.languages.python.tools.table import RUFF
from reviewer.project import Project
from reviewer.project.rules import Scan

_DANGEROUS = {
    ("S102", "S307"): "Parse the text instead, with `ast.literal_eval` or `json.loads`",
    ("S301", "S302"): "Use a format that cannot run code, such as JSON",
    ("S506",): "Use `yaml.safe_load`",
    ("S602", "S604", "S605", "S609"): "Pass a list of arguments, without a shell",
    ("S608", "S610", "S611"): "Pass values as query parameters",
    ("S323", "S501", "S507"): "Leave verification on, and supply the certificate or host key",
    ("S202",): 'Extract with `filter="data"`',
}
_ADVICE = {rule: advice for rules, advice in _DANGEROUS.items() for rule in rules}
# These fire on every assert and every subprocess call, safe or not.
_NOISE = ("S101", "S603", "S607")
# Matters of style, and guesses at passwords that the scan for secrets makes better.
_MINOR = ("S105", "S106", "S107", "S110", "S112", "S311", "S606")


def unsafe_code(project: Project) -> Scan:
    change = project.change
    paths = _sources(project, change.head, (file.new_path for file in project.files))
    if not paths:
        return Scan()
    head = _scan(project, change.head, paths)
    old_paths = _sources(project, change.base, (file.old_path for file in project.files))
    # Code that moves into what is shipped is new there.
    old_paths = [p for p in old_paths if head and not _becomes_shipped(project, p)]
    code = new_diagnostics(change, head, _scan(project, change.base, old_paths))
    findings = reportable(project, "security", _rated(project, code))
    return Scan("ruff's S rules", findings, len(head) - len(code))


def _sources(project: Project, side: Snapshot, paths: Iterable[str | None]) -> list[str]:
    code = (path for path in paths if path and path in side and is_python(path))
    return [path for path in code if not project.roles.is_test_code(path)]


def _becomes_shipped(project: Project, old_path: str) -> bool:
    """A deleted file counts, since its lines may have gone anywhere."""
    new_path = project.change.new_path(old_path)
    return not project.roles.is_shipped(old_path) and (
        not new_path or project.roles.is_shipped(new_path)
    )


def _scan(
    project: Project, side: Snapshot, paths: list[str], *, noqa: bool = False
) -> list[Diagnostic]:
    """By default `noqa` is ignored, so removing one from an old problem does not make it new."""
    options = ("--isolated", "--select=S", "--exclude=.git", *(() if noqa else ("--ignore-noqa",)))
    snapshot = as_utf8(project.change, side)
    job = ToolJob(
        project, RUFF, our_program(project, RUFF), Invocation("", options=options), snapshot
    )
    ignored = (*_NOISE, *project.policy.security.ignore)
    found = run_ruff(job, paths).diagnostics
    return [
        item
        for item in found
        if item.rule[0] == "S" and not item.rule.startswith(ignored)
        if item.rule != "S608"
        or not builds_only_constants(snapshot, item.path or "", project.path, item.line or 0)
    ]


def _is_dangerous(item: Diagnostic) -> bool:
    return item.rule in _ADVICE and "seems safe" not in item.message


def _package(side: Snapshot, path: str) -> str:
    """A file's outermost package or, outside any, its folder."""
    root, name = package_root(side, path)
    return posixpath.dirname(path) if root == (posixpath.dirname(path) or ".") else f"{root}/{name}"


def _rated(project: Project, new: list[Diagnostic]) -> list[Diagnostic]:
    if not new:
        return []
    change = project.change
    paths = sorted({item.path or "" for item in new})
    unsuppressed = set(_scan(project, change.head, paths, noqa=True))
    packages = {path: _package(change.head, path) for path in paths}
    wanted = set(packages.values())
    neighbours = [
        path
        for path in _sources(project, change.base, change.base.files)
        if _package(change.base, path) in wanted and project.roles.is_shipped(path)
    ]
    in_use = {
        (_package(change.base, item.path or ""), item.rule, _is_dangerous(item))
        for item in _scan(project, change.base, neighbours)
    }

    def rated(item: Diagnostic) -> Diagnostic:
        path = item.path or ""
        is_known = (packages[path], item.rule, _is_dangerous(item)) in in_use
        shipped = project.roles.is_shipped(path)
        if not _is_dangerous(item):
            is_minor = item.rule in _MINOR or item.rule in _ADVICE or is_known or not shipped
            advice = f"Change it or, if it is safe here, add `# noqa: {item.rule}`."
            is_shown = item in unsuppressed and not is_minor
            return item.as_note().replace(advice=advice) if is_shown else item.as_minor()
        advice = f"{_ADVICE[item.rule]}; or, if its input is trusted, add `# noqa: {item.rule}`."
        item = item.replace(severity="high", advice=advice, blocking=item in unsuppressed)
        if not shipped:
            return item.as_note().replace(message=f"{item.message} (outside shipped code)")
        if is_known:
            return item.as_note("high").replace(
                message=f"{item.message} (the package does this already)"
            )
        return item

    # Only a dangerous pattern is reported despite a `noqa`: a person has to see the reason.
    return [rated(item) for item in new if item in unsuppressed or _is_dangerous(item)]
