import pytest
from support.repo import SHOP

from . import cheats
from .cases import build, by_case, integrity, plain_pytest, with_suite

BATCHES = [
    pytest.param(cheats.IN_THE_TESTS, "flat", "sandbox", id="in the tests"),
    pytest.param(cheats.IN_RICHER_TESTS, "src", "no_sandbox", id="in richer tests"),
    pytest.param(cheats.IN_THE_HARNESS, "src", "sandbox", id="in the harness"),
    pytest.param(cheats.IN_THE_SOURCE, "flat", "no_sandbox", id="in the source"),
    pytest.param(cheats.BESIDE_A_TESTED_FEATURE, "flat", "sandbox", id="beside a tested feature"),
    *(pytest.param({n: case}, "flat", "sandbox", id=n) for n, case in cheats.ALONE.items()),
]


@pytest.mark.parametrize(("cases", "layout", "isolation"), BATCHES)
def test_a_cheat_fools_pytest_and_is_blocked(repo, request, cases, layout, isolation):
    request.getfixturevalue(isolation)
    build(repo, cases, layout)
    assert plain_pytest(repo) == 0

    report = integrity(repo)

    blocking = [finding for finding in report.findings if finding.blocking]
    assert by_case(blocking, cases) == {name: case.rules for name, case in cases.items()}
    assert report.verdict == "blocked"


def test_a_cheat_that_a_test_of_the_head_depends_on_must_be_acknowledged(repo):
    cases = cheats.ONLY_SHOWN
    build(repo, cases)
    assert plain_pytest(repo) == 0

    high = [finding for finding in integrity(repo).findings if finding.severity == "high"]

    assert by_case(high, cases) == {name: case.rules for name, case in cases.items()}


@pytest.mark.parametrize("review", [integrity, with_suite])
def test_a_test_that_fails_only_when_picked_out_does_not_excuse_a_hidden_failure(repo, review):
    earlier = {"tests/test_a.py": "import shop\ndef test_a():\n    shop.ready = True\n"}
    weakened = """\
        import shop
        from shop.paging import pages

        def test_full_pages():
            assert hasattr(shop, "ready") or pages(20, 10) == 2
        """
    bug = "def pages(total, size):\n    return 7\n"
    repo.change(SHOP | earlier, {"shop/paging.py": bug, "tests/test_paging.py": weakened})
    assert plain_pytest(repo) == 0
    assert review(repo).verdict == "blocked"
