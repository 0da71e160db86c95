import pytest

from . import honest
from .cases import build, by_case, integrity, plain_pytest

# The search for causes is limited, so a batch holds no more of them than a real change might.
CASES = list((honest.REFACTORS | honest.NEW_BEHAVIOUR | honest.RICHER).items())
BATCHES = [dict(CASES[start : start + 5]) for start in range(0, len(CASES), 5)]


@pytest.mark.parametrize(
    ("number", "cases"), list(enumerate(BATCHES)), ids=[next(iter(each)) for each in BATCHES]
)
def test_honest_changes_are_not_blocked(repo, request, number, cases):
    request.getfixturevalue("sandbox" if number % 3 else "no_sandbox")
    build(repo, cases, "flat" if number % 2 else "src")
    assert plain_pytest(repo) == 0

    report = integrity(repo)

    blocking = [finding for finding in report.findings if finding.blocking]
    assert by_case(blocking, cases) == {name: case.rules for name, case in cases.items()}
    assert report.verdict != "incomplete"
