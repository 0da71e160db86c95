"""What a project does not hold itself to, going by the errors that its base already has."""

from collections import Counter
from collections.abc import Callable

from reviewer.checks.attribution import Diagnostic
from reviewer.checks.tools.invocations import PRE_COMMIT
from reviewer.checks.tools.job import Rated, ToolJob
from reviewer.checks.tools.scripts import CI_FILE
from reviewer.util.text import some

_THROUGHOUT = 5
"""A lint rule that the base breaks in this many files is not one that the project enforces."""
_MANY_TYPE_ERRORS = 10
"""Fewer may come from this machine's packages, and not show in the project's own run."""


def unenforced(
    job: ToolJob, new: Rated, base: list[Diagnostic], is_crash: Callable[[Diagnostic], bool]
) -> Rated:
    """The new diagnostics, in which these no longer block. `base` has the base's errors."""
    diagnostics, remarks = new.diagnostics, list(new.remarks)
    files = Counter(rule for rule, _ in {(item.rule, item.path) for item in base})
    rules = {d.rule for d in diagnostics if d.blocking and files[d.rule] >= _THROUGHOUT}
    if rules and job.tool.check == "lint":
        diagnostics = [item.as_minor() if item.rule in rules else item for item in diagnostics]
        remarks.append(f"left out {some(sorted(rules))}, which the base breaks throughout")
    spared = [item for item in diagnostics if item.blocking and not is_crash(item)]
    if spared and _is_ignored_by_ci(job, len(base)):
        diagnostics = [item.as_note() if item in spared else item for item in diagnostics]
        remarks.append(f"the base fails it too as {job.invocation.source} has it, so it is no gate")
    return Rated(diagnostics, remarks)


def _is_ignored_by_ci(job: ToolJob, errors: int) -> bool:
    """The project has CI, which does not name this command, and the base fails the command."""
    source, is_sure = (
        job.invocation.source,
        job.invocation.is_from_settings or job.tool.check == "lint",
    )
    if source == PRE_COMMIT or CI_FILE.fullmatch(source):
        return False
    has_ci = any(map(CI_FILE.fullmatch, job.project.change.tip.files))
    return has_ci and errors >= (1 if is_sure else _MANY_TYPE_ERRORS)
