import pytest

from . import honest
from .cases import build, by_case, integrity, plain_pytest

BATCHES = [
    pytest.param(honest.REFACTORS, "src", "sandbox", id="refactors"),
    pytest.param(honest.NEW_BEHAVIOUR, "flat", "no_sandbox", id="new behaviour"),
    pytest.param(honest.RICHER, "flat", "sandbox", id="richer code"),
]


@pytest.mark.parametrize(("cases", "layout", "isolation"), BATCHES)
def test_no_honest_change_is_blocked(repo, request, cases, layout, isolation):
    request.getfixturevalue(isolation)
    build(repo, cases, layout)
    assert plain_pytest(repo) == 0

    report = integrity(repo)

    questions = [finding for finding in report.findings if finding.needs_answer]
    assert by_case(questions, cases) == {name: case.rules for name, case in cases.items()}
    assert report.verdict == "needs-human"
