"""Saying which changed code no check looked at."""

from reviewer.change.kinds import is_doc, is_generated, is_lock, is_native
from reviewer.discovery.file_names import is_dependency_file
from reviewer.discovery.other_languages import is_covered, is_other_code
from reviewer.findings import CheckResult, StepResult
from reviewer.session import Session
from reviewer.util.text import count

_NAMED = 20


def mark_unchecked(session: Session, result: StepResult) -> StepResult:
    """List the code in other languages that no `[[checks]]` entry covers.

    If the change has nothing else, Python's tests still ran and can fail, but their passing says
    nothing about it.
    """
    policy, paths = session.policy, [file.path for file in session.change.files]
    other = [p for p in paths if is_other_code(p) and not (is_native(p) and policy.tests.build)]
    if not other:
        return result
    if all(path in other or _is_beside_code(path) for path in paths):
        result = result.replace(checks=[_without_pass(check) for check in result.checks])
    unchecked = [path for path in other if not is_covered(policy, path) and not is_generated(path)]
    if not unchecked:
        return result
    more = f" and {count(len(unchecked) - _NAMED, 'more file')}" * (len(unchecked) > _NAMED)
    summary = (
        f"nothing checked {', '.join(unchecked[:_NAMED])}{more}, apart from the scan for secrets;"
        " `review doctor` suggests [[checks]] for Node, Go and Rust"
    )
    return StepResult.join([result, StepResult.of("other code", "skipped", summary)])


def _is_beside_code(path: str) -> bool:
    """Documentation, or another language's lock file."""
    return is_doc(path) or (is_lock(path) and not is_dependency_file(path))


def _without_pass(check: CheckResult) -> CheckResult:
    if check.name not in ("tests", "integrity") or check.status != "pass":
        return check
    return check.replace(status="skipped", summary=f"no Python changed ({check.summary})")
