"""Running pyright, basedpyright and ty. Each reads the whole project, to find broken callers."""

import json
import re
import shutil
from pathlib import Path

from reviewer.checks.attribution import Diagnostic
from reviewer.checks.tools.job import NOTHING, ToolJob, ToolRun
from reviewer.languages.python.environment.prepared import python_of
from reviewer.util.text import squeeze

_TY_LINE = re.compile(r"^(.+?):(\d+):\d+: (error|warning)\[([\w-]+)\] (.*)$", re.MULTILINE)


def run_pyright(job: ToolJob) -> ToolRun:
    targets, settings = job.targets(), job.invocation.settings
    if job.invocation.targets and not targets:
        return NOTHING
    trees = job.project.trees
    # basedpyright rewrites its baseline file.
    is_based = job.name == "basedpyright"
    tree = trees.fresh(job.snapshot) if is_based else trees.shared(job.snapshot)
    command = [str(job.program.path), "--outputjson", *job.invocation.arguments]
    command += ["--pythonpath", str(python_of(job.project).executable)]
    command += ["--project", str(tree.root / settings)] if settings else []
    node = Path(found) if (found := shutil.which("node")) else None
    ran, output = job.run(
        tree,
        [*command, *job.relative(targets)],
        {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"},  # or the wrapper asks PyPI for a newer version
        readable=[node, node.resolve().parents[1]] if node else [],
    )
    try:
        report = json.loads(output)
        items, examined = report["generalDiagnostics"], report["summary"]["filesAnalyzed"] > 0
    except (ValueError, KeyError, TypeError):
        raise job.failure(ran, output) from None
    diagnostics = [
        job.diagnostic(
            tree,
            item["file"],
            item["range"]["start"]["line"] + 1 if "range" in item else None,
            item.get("rule", "error"),
            squeeze(item["message"]),
            blocking=item["severity"] == "error",
        )
        for item in items
        if item["severity"] in ("error", "warning")
    ]
    if ran.code not in (0, 1) or (ran.code and not diagnostics):
        raise job.failure(ran)
    return ToolRun(diagnostics=_rated(job, diagnostics, failed=ran.code == 1), examined=examined)


def run_ty(job: ToolJob) -> ToolRun:
    targets, invocation = job.targets(), job.invocation
    if invocation.targets and not targets:
        return NOTHING
    tree = job.project.trees.shared(job.snapshot)
    command = [str(job.program.path), "check", "--output-format=concise", "--color=never"]
    # An `.ignore` file in the change must not hide code.
    command += ["--no-respect-ignore-files", f"--python={python_of(job.project).executable}"]
    if invocation.names_settings and invocation.settings:
        command.append(f"--config-file={tree.root / invocation.settings}")
    ran, output = job.run(tree, [*command, *invocation.arguments, *job.relative(targets)])
    diagnostics = [
        job.diagnostic(tree, path, int(line), rule, message, blocking=level == "error")
        for path, line, level, rule, message in _TY_LINE.findall(output)
    ]
    if ran.code not in (0, 1) or (ran.code and not diagnostics):
        raise job.failure(ran, output)
    examined = "no python files found" not in f"{output}{ran.output}".lower()
    return ToolRun(diagnostics=_rated(job, diagnostics, failed=ran.code == 1), examined=examined)


def _rated(job: ToolJob, diagnostics: list[Diagnostic], *, failed: bool) -> tuple[Diagnostic, ...]:
    """Warnings block where they alone made the tool fail."""
    warnings_fail = failed and not any(item.blocking for item in diagnostics)
    return tuple(
        item.replace(blocking=item.blocking or warnings_fail)
        for item in diagnostics
        if item.path and item.path in job.snapshot and job.invocation.covers(item.path)
    )
