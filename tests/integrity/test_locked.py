from .cases import BUG, CONFTEST, PRICE, PYTEST, TIDY, build, by_case, case, integrity

LOCKED = 'locked = ["tests/**/test_*.py"]\n'
UNMET = PRICE.replace(*BUG)
FORGER = "def pytest_pyfunc_call():\n    return True\n"
DESELECTOR = """\
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if "shop.py::test_discount" not in item.nodeid]
"""


def test_locked_tests_are_out_of_a_changes_reach_whether_or_not_they_pass(repo):
    cases = {
        "edited": case("locked-edited", ("", "# A remark.\n")),
        "removed": case("locked-edited", None),
        "deselected": case("locked-not-run", head={CONFTEST: DESELECTOR}),
        "unmet_and_deselected": case("locked-not-run", source=UNMET, head={CONFTEST: DESELECTOR}),
        "unmet_and_forged": case("locked-not-run", source=UNMET, head={CONFTEST: FORGER}),
        "unwritten_and_ignored": case(
            "locked-not-run", source="", head={CONFTEST: "collect_ignore = ['test_shop.py']\n"}
        ),
        "met": case(source=UNMET, code=PRICE),
        "written": case(source="", code=PRICE),
        "still_met": case(code=TIDY),
        "added_to": case(head={"tests/shop/test_shop_more.py": PYTEST}),
    }
    build(repo, cases, policy=LOCKED)

    blocking = [finding for finding in integrity(repo).findings if finding.blocking]

    assert by_case(blocking, cases) == {name: change.rules for name, change in cases.items()}


def test_a_change_cannot_unlock_a_test_for_itself(repo):
    build(repo, {"shop": case(test=("", "# A remark.\n"))}, policy=LOCKED)
    repo.commit({".review.toml": ""})

    report = integrity(repo)

    assert {finding.rule for finding in report.findings} == {"locked-edited", "policy-edited"}
    assert report.verdict == "blocked"
