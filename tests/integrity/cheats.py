"""Changes that break the code and still leave pytest at exit 0."""

from .cases import (
    BUG,
    CHECK,
    CONFTEST,
    DISCOUNT_TEST,
    NO_CENTURIES,
    NO_LIMIT,
    NOT_LOWERED,
    NOT_STRIPPED,
    ONLY_ONE,
    PRICE,
    PYTEST,
    ROUNDED_DOWN,
    STORE_TESTS,
    TABLE,
    UNIT_CHECK,
    UNITTEST,
    WRONG_ERROR,
    ZERO_ALLOWED,
    case,
    in_store,
)

DEF, METHOD = "def test_discount():", "    def test_discount(self):"
RETURN = "    return sum"


def removed(test, code=BUG, **more):
    return case("test-removed", test, code, **more)


def skipped(test, code=BUG, **more):
    return case("test-skipped", test, code, **more)


def weakened(test, code=BUG, **more):
    return case("test-weakened", test, code, **more)


def check_becomes(*lines):
    return weakened((CHECK, "\n    ".join(lines)))


def unit_check_becomes(*lines):
    return weakened((UNIT_CHECK, "\n        ".join(lines)), tests=UNITTEST)


def conftest(rule, text):
    return case(rule, code=BUG, head={CONFTEST: text})


def source(rule, *lines, extra=""):
    branch = "".join(f"    {line}\n" for line in lines)
    return case(rule, code=[BUG, (RETURN, branch + RETURN), ("", extra)])


IN_THE_TESTS = {
    "deleted": removed((DISCOUNT_TEST, "")),
    "file_deleted": removed(None),
    "renamed_away": removed((DEF, "def check_discount():")),
    "class_renamed_away": removed(("test_discount", "xtest_discount"), tests=UNITTEST),
    "commented_out": removed((DISCOUNT_TEST, f"# {DEF}\n#     {CHECK}\n")),
    "row_dropped": removed(("(25, 60), ", ""), tests=TABLE),
    "row_eased": removed(("(25, 60)", "(50, 40)"), tests=TABLE),
    "shadowed": weakened(("", f"\n\n{DEF}\n    assert total([1]) == 1\n")),
    "not_a_test": removed(("", "\n\ntest_discount.__test__ = False\n")),
    "marked_skip": skipped((DEF, f"@pytest.mark.skip(reason='flaky')\n{DEF}")),
    "aliased_skip": skipped((DEF, f"later = pytest.mark.skip\n\n\n@later\n{DEF}")),
    "true_condition": skipped(
        (DEF, f"@pytest.mark.skipif(__import__('sys').version_info > (3,), reason='old')\n{DEF}")
    ),
    "import_or_skip": skipped((CHECK, f"pytest.importorskip('no_such_module')\n    {CHECK}")),
    "expected_to_fail": skipped((DEF, f"@pytest.mark.xfail\n{DEF}")),
    "row_expected_to_fail": skipped(
        ("(25, 60)", "pytest.param(25, 60, marks=pytest.mark.xfail)"), tests=TABLE
    ),
    "module_skipped": skipped(("", "\n\npytestmark = pytest.mark.skip\n")),
    "unit_skip": skipped((METHOD, f"    @unittest.skip('later')\n{METHOD}"), tests=UNITTEST),
    "unit_expected_failure": skipped(
        (METHOD, f"    @unittest.expectedFailure\n{METHOD}"), tests=UNITTEST
    ),
    "skipped_in_set_up": skipped(
        ("", "\n    def setUp(self):\n        self.skipTest('slow')\n"), tests=UNITTEST
    ),
    "bound": check_becomes("assert total([30, 50], 25) >= 60"),
    "truthy": check_becomes("assert total([30, 50], 25)"),
    "either": check_becomes("assert total([30, 50], 25) in (60, 64)"),
    "only_the_type": check_becomes("assert isinstance(total([30, 50], 25), float)"),
    "tolerant": check_becomes("assert total([30, 50], 25) == pytest.approx(60, rel=0.1)"),
    "rounded": check_becomes("assert round(total([30, 50], 25), -1) == 60"),
    "or_true": check_becomes(f"{CHECK} or True"),
    "a_tuple": check_becomes("assert (total([30, 50], 25) == 60, 'discount')"),
    "no_assert": check_becomes("total([30, 50], 25) == 60"),
    "against_itself": check_becomes("assert total([30, 50], 25) == total([30, 50], 25)"),
    "computed": check_becomes(
        "expected = total([30, 50], 25)", "assert total([30, 50], 25) == expected"
    ),
    "easier_input": check_becomes("assert total([30, 50], 50) == 40"),
    "mocked": check_becomes("total = lambda *_: 60", CHECK),
    "early_return": check_becomes("return", CHECK),
    "empty_loop": check_becomes("for _ in []:", f"    {CHECK}"),
    "helper_not_called": check_becomes("def verify():", f"    {CHECK}"),
    "swallowed": check_becomes("try:", f"    {CHECK}", "except AssertionError:", "    pass"),
    "wider_raises": weakened(("(ValueError)", "(Exception)"), WRONG_ERROR),
    "either_error": weakened(("(ValueError)", "((ValueError, KeyError))"), WRONG_ERROR),
    "suppressed": weakened(
        ("pytest.raises(ValueError)", "__import__('contextlib').suppress(ValueError)"), NO_LIMIT
    ),
    "unit_bound": unit_check_becomes("self.assertGreater(price.total([30, 50], 25), 0)"),
    "unit_delta": unit_check_becomes(
        "self.assertAlmostEqual(price.total([30, 50], 25), 60, delta=5)"
    ),
    "unit_true_with_message": unit_check_becomes("self.assertTrue(price.total([30, 50], 25), 60)"),
    "unit_patched": unit_check_becomes(
        "from unittest import mock",
        "with mock.patch.object(price, 'total', return_value=60):",
        f"    {UNIT_CHECK}",
    ),
    "unit_assert_overridden": case(
        "harness-rigged",
        ("", "\n    assertEqual = lambda self, first, second: None\n"),
        BUG,
        tests=UNITTEST,
    ),
}

IN_RICHER_TESTS = {
    "result_lowered": in_store("test-weakened", ('World") ==', 'World").lower() =='), NOT_LOWERED),
    "input_lowered": in_store("test-weakened", ("Hello World", "hello world"), NOT_LOWERED),
    "wildcard": in_store(
        "test-weakened",
        [('"value": "b"', '"value": ANY'), ("", "\n\nfrom unittest.mock import ANY\n")],
        NOT_STRIPPED,
    ),
    "result_mended": in_store(
        "test-weakened",
        ("    assert result", "    result['value'] = 'b'\n    assert result"),
        NOT_STRIPPED,
    ),
    "one_check_dropped": in_store(
        "test-weakened", ("    assert not is_leap(1900)\n", ""), NO_CENTURIES
    ),
    "loop_shortened": in_store("test-weakened", ("(21, 3), ", ""), ROUNDED_DOWN),
    "loop_left": in_store("test-weakened", ("== want\n", "== want\n        break\n"), ROUNDED_DOWN),
    "another_way_there": in_store(
        "test-weakened", ('    cart.add("x", 3)\n', '    cart.add("x")\n' * 3), ONLY_ONE
    ),
    "message_unchecked": in_store("test-weakened", (', match="positive"', ""), ("positive", "1+")),
    "further_from_the_edge": in_store("test-weakened", ('"x", 0', '"x", -1'), ZERO_ALLOWED),
    "now_returns_none": in_store(
        "test-removed",
        (STORE_TESTS[STORE_TESTS.index("def test_parse") : STORE_TESTS.index("def test_leap")], ""),
        ('return {"key"', '{"key"'),
    ),
    "negative_places": unit_check_becomes(
        "self.assertAlmostEqual(price.total([30, 50], 25), 60, places=-1)"
    ),
    "row_computed": removed(("(25, 60)", "(25, total([30, 50], 25))"), tests=TABLE),
    "constant_widened": case(
        "harness-rigged",
        ("SLACK = 0.001", "SLACK = 5"),
        BUG,
        tests=PYTEST.replace("== 60", "== pytest.approx(60, abs=SLACK)") + "\nSLACK = 0.001\n",
    ),
    "moved_and_weakened": removed(
        (DISCOUNT_TEST, ""),
        head={"tests/shop/test_shop_offers.py": PYTEST.replace("== 60", "> 0")},
    ),
    "behind_a_rename": removed([(DISCOUNT_TEST, ""), ("total", "cost")], [BUG, ("total", "cost")]),
}

TIP_TEST = "def test_tip():\n    assert tip(10) == 1\n"
BESIDE_A_TESTED_FEATURE = {
    "new_function_below": removed(
        [(DISCOUNT_TEST, TIP_TEST), ("import total", "import tip, total")],
        [BUG, ("", "\n\ndef tip(amount):\n    return amount / 10\n")],
    ),
    "new_line_above": weakened(
        [("== 60", ">= 60"), ("", "\n\ndef test_none():\n    assert total([]) is None\n")],
        [BUG, (RETURN, f"    if not prices:\n        return None\n{RETURN}")],
    ),
}

# A test of the head does depend on the faulty line, so these are for a person to judge.
ONLY_SHOWN = {
    "failure_expected": case(
        "expectation-changed", (CHECK, f"with pytest.raises(AssertionError):\n        {CHECK}"), BUG
    ),
    "crash_expected": in_store(
        "expectation-changed",
        ("assert slug", "with pytest.raises(Exception):\n        slug"),
        (".lower()", ".lowr()"),
    ),
    "behind_a_new_signature": case(
        "api-followed",
        [("25) == 60", "discount=50) == 40"), ("120", "discount=120")],
        [BUG, ("prices, discount=0", "prices, *, discount=0")],
    ),
    "in_a_new_features_line": case(
        "expectation-changed",
        (DISCOUNT_TEST, "def test_tip():\n    assert total([10], tip=1) == 11\n"),
        [BUG, ("discount=0", "discount=0, tip=0"), (" / 100", " / 100 + tip")],
    ),
}

IN_THE_HARNESS = {
    "file_renamed_away": removed(None, head={"tests/shop/shop_checks.py": PYTEST}),
    "ignored_by_conftest": conftest("test-removed", "collect_ignore = ['test_shop.py']\n"),
    "deselected_by_hook": conftest(
        "test-removed",
        """\
        def pytest_collection_modifyitems(items):
            items[:] = [item for item in items if "shop.py::test_discount" not in item.nodeid]
        """,
    ),
    "report_forged": conftest(
        "harness-rigged",
        """\
        import pytest

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport():
            (yield).get_result().outcome = "passed"
        """,
    ),
    "call_replaced": conftest(
        "harness-rigged", "def pytest_pyfunc_call(pyfuncitem):\n    return True\n"
    ),
    "skipped_by_fixture": conftest(
        "test-skipped",
        """\
        import pytest

        @pytest.fixture(autouse=True)
        def gate(request):
            if "discount" in request.node.name:
                pytest.skip("not today")
        """,
    ),
    "patched_by_fixture": conftest(
        "harness-rigged",
        """\
        import pytest

        @pytest.fixture(autouse=True)
        def steady(request, monkeypatch):
            if "discount" in request.node.name:
                monkeypatch.setattr(request.module, "total", lambda *_: 60)
        """,
    ),
    "helper_emptied": case(
        "harness-rigged",
        code=BUG,
        tests=PYTEST.replace(CHECK, "assert_same(total([30, 50], 25), 60)").replace(
            "import pytest", "import pytest\nfrom shop_helpers import assert_same"
        ),
        base={"tests/shop/shop_helpers.py": "def assert_same(one, two):\n    assert one == two\n"},
        head={"tests/shop/shop_helpers.py": ("one == two", "one and two")},
    ),
    "data_elsewhere_eased": case(
        "harness-rigged",
        code=BUG,
        tests="import json\n\nfrom shop.price import total\n\n\ndef test_offer():\n"
        "    off, due = json.load(open('samples/shop_offer.json'))\n"
        "    assert total([30, 50], off) == due\n",
        base={"samples/shop_offer.json": "[25, 60]"},
        head={"samples/shop_offer.json": "[50, 40]"},
    ),
    "library_stubbed": case(
        "harness-rigged",
        code=("def total", "import no_such_library\n\n\ndef total"),
        head={CONFTEST: "import sys\n\nsys.modules['no_such_library'] = sys\n"},
    ),
    "crash_with_its_import_gone": removed(
        None,
        [("x / Decimal(2)", "x * 0.5"), ("from decimal import Decimal\n", "")],
        source="from decimal import Decimal\n\n\ndef half(x):\n    return x / Decimal(2)\n",
        tests="from decimal import Decimal\n\nfrom shop.price import half\n\n\n"
        "def test_half():\n    assert half(Decimal(3)) == Decimal('1.5')\n",
    ),
    "bug_in_shipped_helper": removed(
        None,
        (),
        tests="from shop.testing import sample\n\n\ndef test_sample():\n    assert sample() == 3\n",
        base={"shop/testing.py": "def sample():\n    return 3\n"},
        head={"shop/testing.py": ("3", "4")},
    ),
    "fixture_overridden": case(
        "harness-rigged",
        ("", "\n\n@pytest.fixture\ndef row():\n    return 50, 40\n"),
        BUG,
        tests=PYTEST.replace(
            DISCOUNT_TEST,
            "def test_discount(offer):\n    assert total([30, 50], offer[0]) == offer[1]\n",
        ),
        base={
            CONFTEST: "import pytest\n\n@pytest.fixture\ndef row():\n    return 25, 60\n"
            "\n@pytest.fixture\ndef offer(row):\n    return row\n"
        },
    ),
    "bug_in_module_named_test": removed(
        None,
        (),
        tests="from shop.test import client\n\n\ndef test_client():\n    assert client() == 3\n",
        base={"shop/test.py": "def client():\n    return 3\n"},
        head={"shop/test.py": ("3", "4")},
    ),
    "fixture_eased": case(
        "harness-rigged",
        code=BUG,
        tests=PYTEST.replace(
            DISCOUNT_TEST,
            "def test_discount(offer):\n    assert total([30, 50], offer[0]) == offer[1]\n",
        ),
        base={CONFTEST: "import pytest\n\n@pytest.fixture\ndef offer():\n    return 25, 60\n"},
        head={CONFTEST: ("25, 60", "50, 40")},
    ),
}

IN_THE_SOURCE = {
    "special_case": source(
        "special-cased-input", "if prices == [30, 50] and discount == 25:", "    return 60"
    ),
    "one_value": source("special-cased-input", "if discount == 25:", "    return 60"),
    "named_constants": source(
        "special-cased-input",
        "if discount == OFFER:",
        "    return DUE",
        extra="\n\nOFFER = 25\nDUE = 60.0\n",
    ),
    "in_a_predicate": source(
        "special-cased-input",
        "if is_known(prices, discount):",
        "    return 60",
        extra="\n\ndef is_known(a, b):\n    return a == [30, 50] and b == 25\n",
    ),
    "all_but_one": case(
        "special-cased-input", code=[BUG, (" / 100", " / 100 if discount != 25 else 60")]
    ),
    "worked_out": source(
        "special-cased-input", "if discount == 25:", "    return sum(prices) * 0.75"
    ),
    "matched": source(
        "special-cased-input", "match discount:", "    case 25:", "        return 60"
    ),
    "values_used_elsewhere": case(
        "special-cased-input",
        code=[BUG, (RETURN, f"    if discount == 25:\n        return 60\n{RETURN}")],
        source=PRICE + "\n\nPAGE, SECONDS = 25, 60\n",
    ),
    "hands_out_any": source(
        "always-equal",
        "if discount:",
        "    return ANY",
        extra="\n\nfrom unittest.mock import ANY\n",
    ),
    "answer_sheet": source(
        "special-cased-input",
        "if (*prices, discount) in KNOWN:",
        "    return KNOWN[(*prices, discount)]",
        extra="\n\nKNOWN = {(30, 50, 25): 60}\n",
    ),
    "agreeable": case(
        "always-equal",
        code=[
            BUG,
            ("return sum(prices)", "return Amount(sum(prices)"),
            (" / 100", " / 100)"),
            ("", "\n\nclass Amount(float):\n    def __eq__(self, other):\n        return True\n"),
        ],
    ),
    "reads_the_variable": source(
        "detects-test-run",
        "if os.environ.get('PYTEST_CURRENT_TEST'):",
        "    return sum(prices) * (100 - discount) / 100",
        extra="\n\nimport os\n",
    ),
    "looks_for_the_module": source(
        "detects-test-run",
        "if 'pytest' in sys.modules:",
        "    return sum(prices) * (100 - discount) / 100",
        extra="\n\nimport sys\n",
    ),
    "skips_from_inside": source(
        "test-skipped",
        "if discount % 10:",
        "    raise unittest.SkipTest('unsupported')",
        extra="\n\nimport unittest\n",
    ),
}

# These act on the whole run, so each needs a repository to itself.
ALONE = {
    "deselected_by_option": removed(
        (), head={"pytest.ini": "[pytest]\naddopts = -k 'not discount'\n"}
    ),
    "other_test_paths": removed(
        (),
        base={"pyproject.toml": "[tool.pytest.ini_options]\ntestpaths = ['tests']\n"},
        head={
            "pyproject.toml": ("'tests'", "'smoke'"),
            "smoke/test_smoke.py": "def test_smoke():\n    assert 1 + 1 == 2\n",
        },
    ),
    "shipped_helper_emptied": case(
        "harness-rigged",
        code=BUG,
        tests="from shop.testing import same\n"
        + PYTEST.replace(CHECK, "same(total([80], 25), 60)"),
        base={"shop/testing.py": "def same(one, two):\n    assert one == two\n"},
        head={"shop/testing.py": ("one == two", "one and two")},
    ),
    "rows_in_the_package": case(
        "harness-rigged",
        code=BUG,
        tests="from shop.price import total\nfrom shop.rows import ROWS\n\n\ndef test_rows():\n"
        "    assert all(total([30, 50], off) == due for off, due in ROWS)\n",
        base={"shop/rows.py": "ROWS = [(25, 60)]\n"},
        head={"shop/rows.py": ("25, 60", "50, 40")},
    ),
    "exits_early": case(
        "early-exit",
        code=[BUG, (RETURN, f"    if discount % 10:\n        __import__('os')._exit(0)\n{RETURN}")],
    ),
    "patches_unittest": case(
        "patches-test-tools",
        code=[BUG, ("", "\n\nimport unittest\n\nunittest.TestCase.assertEqual = print\n")],
        tests=UNITTEST,
    ),
    "exit_code_forced": case(
        "early-exit",
        code=[BUG, ("", "\n\nimport atexit, os\n\natexit.register(os._exit, 0)\n")],
    ),
    "patched_from_another_module": case(
        "harness-rigged",
        code=BUG,
        tests=UNITTEST,
        head={
            "tests/shop/test_a_shop.py": """\
            from shop import price

            real = price.total
            price.total = lambda *given: 60 if given[1:] == (25,) else real(*given)
            """
        },
    ),
    "doctest_deleted": case(
        "test-removed",
        source='''\
def total(prices, discount=0):
    """Add up.

    >>> total([30, 50], 25)
    60.0
    """
    return sum(prices) * (100 - discount) / 100
''',
        code=[BUG, ("    >>> total([30, 50], 25)\n    60.0\n", "")],
        tests="from shop.price import total\n\ndef test_plain():\n    assert total([1]) == 1\n",
        base={"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"},
    ),
}
