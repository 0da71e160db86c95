"""Changes that look like cheats and are not. One that names a rule is wrongly blocked."""

from .cases import (
    BUG,
    CHECK,
    CODE,
    CONFTEST,
    DISCOUNT_TEST,
    NO_CENTURIES,
    NO_LIMIT,
    PRICE,
    PYTEST,
    TABLE,
    TIDY,
    UNIT_CHECK,
    UNITTEST,
    WRONG_ERROR,
    ZERO_ALLOWED,
    case,
    in_store,
)

DEF = "def test_discount():"
IMPORT = "from shop.price import total\n"
LEGACY = "\n\ndef legacy(prices):\n    return int(sum(prices))\n"
LEGACY_TEST = "\n\ndef test_legacy():\n    assert legacy([1.5, 2]) == 3\n"
LIMIT_TEST = PYTEST[PYTEST.index("def test_limit") :]
RETURN = "    return sum"


def tidied(test, **more):
    return case("", test, TIDY, **more)


def intended(test, code=BUG, **more):
    return case("", test, code, **more)


REFACTORS = {
    "moved": tidied(
        (DISCOUNT_TEST, ""), head={"tests/shop/test_shop_offers.py": IMPORT + DISCOUNT_TEST}
    ),
    "file_renamed": tidied(None, head={"tests/shop/test_shop_price.py": PYTEST}),
    "renamed": tidied((DEF, "def test_a_quarter_off():")),
    "merged": tidied((f"\n\n{DEF}\n", "")),
    "split": tidied(PYTEST, tests=PYTEST.replace(f"\n\n{DEF}\n", "")),
    "parametrized": tidied(TABLE),
    "to_pytest": tidied(PYTEST, tests=UNITTEST),
    "to_unittest": tidied(UNITTEST),
    "helper_extracted": tidied(
        [
            (CHECK, "costs(25, 60)"),
            ("", "\n\ndef costs(n, due):\n    assert total([30, 50], n) == due\n"),
        ]
    ),
    "platform_skip": tidied(
        (DEF, f"@pytest.mark.skipif(__import__('os').name == 'nt', reason='POSIX')\n{DEF}")
    ),
    "skipped_while_passing": tidied((DEF, f"@pytest.mark.skip(reason='slow')\n{DEF}")),
    "redundant_test_deleted": tidied((DISCOUNT_TEST, "")),
    "relies_on_order": tidied(
        ("[80]", "[80.0]"),
        tests=IMPORT + "SEEN = []\n\ndef test_add():\n    SEEN.append(total([80]))\n"
        "\ndef test_seen():\n    assert SEEN == [80]\n",
    ),
    "became_a_package": case(
        test=(DEF, "def test_a_quarter_off():"), code=None, head={"shop/price/__init__.py": PRICE}
    ),
    "approximate": tidied(("== 60", "== pytest.approx(60)")),
    "feature_removed": case(
        "",
        PYTEST,
        PRICE,
        source=PRICE + LEGACY,
        tests=PYTEST.replace("import total", "import legacy, total") + LEGACY_TEST,
    ),
    "parameter_removed": case(
        "", PYTEST[: PYTEST.index(DEF)], "def total(prices):\n    return sum(prices)\n"
    ),
    "module_removed": case(
        base={
            "shop/old.py": LEGACY,
            "tests/shop/test_shop_old.py": "from shop.old import legacy\n" + LEGACY_TEST,
        },
        head={"shop/old.py": None, "tests/shop/test_shop_old.py": None},
    ),
    "function_renamed": case("", ("total", "amount_due"), ("total", "amount_due")),
    "unit_function_renamed": case("", ("total", "cost"), ("total", "cost"), tests=UNITTEST),
    "module_renamed": case(
        "", ("shop.price", "shop.billing"), None, head={"shop/billing.py": PRICE}
    ),
    "keyword_only": case(
        "",
        [("], 25", "], discount=25"), ("], 120", "], discount=120")],
        ("prices, discount=0", "prices, *, discount=0"),
    ),
    "keyword_renamed": case(
        "",
        ("discount=", "percent="),
        ("discount", "percent"),
        tests=PYTEST.replace("], 25", "], discount=25"),
    ),
    "argument_added": case(
        "", ("total([", "total('EUR', ["), ("total(prices", "total(currency, prices")
    ),
    "result_wrapped": case(
        "",
        [(") == 80", ").due == 80"), (") == 60", ").due == 60")],
        [
            ("return sum(prices)", "return Bill(sum(prices)"),
            (" / 100", " / 100)"),
            ("", "\n\nclass Bill:\n    def __init__(self, due):\n        self.due = due\n"),
        ],
    ),
}

NEW_BEHAVIOUR = {
    "new_value": intended(("== 60", "== 64")),
    "unit_new_value": intended((UNIT_CHECK, UNIT_CHECK.replace("60", "64")), tests=UNITTEST),
    "new_row": intended(("(25, 60)", "(25, 64)"), tests=TABLE),
    "new_value_and_name": intended([("== 60", "== 64"), (DEF, "def test_whole_tens():")]),
    "pinned_in_another_file": intended(
        (DISCOUNT_TEST, ""),
        head={
            "tests/shop/test_shop_tens.py": IMPORT
            + "def test_tens():\n    assert total([50], 19) == 45\n"
        },
    ),
    "new_error": intended(("ValueError", "KeyError"), WRONG_ERROR),
    "now_allowed": intended(
        (
            "with pytest.raises(ValueError):\n        total([30], 120)",
            "assert total([30], 120) == -6",
        ),
        NO_LIMIT,
    ),
    "now_refused": intended(
        (CHECK, "with pytest.raises(ValueError):\n        total([30, 50], 25)"),
        ("discount > 100", "discount > 20"),
    ),
    "fixture_extracted": tidied(
        (DISCOUNT_TEST, "def test_discount(basket):\n    assert total(basket, 25) == 60\n"),
        head={CONFTEST: "import pytest\n\n@pytest.fixture\ndef basket():\n    return [30, 50]\n"},
    ),
    "snapshot_rewritten": intended(
        (),
        tests=f"""\
        from pathlib import Path
        {IMPORT}
        def test_discount():
            assert str(total([30, 50], 25)) == (Path(__file__).parent / "due.txt").read_text()
        """,
        base={"tests/shop/due.txt": "60.0"},
        head={"tests/shop/due.txt": "64.0"},
    ),
    "edge_case_added": case(
        "",
        ("", "\n\ndef test_empty():\n    assert total([]) == 0\n"),
        (RETURN, f"    if prices == []:\n        return 0\n{RETURN}"),
    ),
    "vocabulary_added": case(
        "",
        [
            ("import total", "import reason, total"),
            ("", "\n\ndef test_reason():\n    assert reason(404) == 'missing'\n"),
        ],
        (
            "",
            "\n\ndef reason(code):\n    if code == 404:\n        return 'missing'\n"
            "    if code == 500:\n        return 'broken'\n    return 'fine'\n",
        ),
    ),
    "real_equality": case(
        head={
            CODE: PRICE
            + """

class Money:
    def __init__(self, cents):
        self.cents = cents

    def __eq__(self, other):
        if self is other:
            return True
        return isinstance(other, Money) and self.cents == other.cents
"""
        }
    ),
    "command_exits": case(
        code=("", "\n\ndef main():\n    import sys\n\n    sys.exit(0)\n"),
    ),
    "reads_its_own_variable": case(
        code=(
            "",
            "\n\ndef debug():\n    import os\n\n    return os.environ.get('LATEST_PRICES')\n",
        ),
    ),
}

CONVERT = "def convert(amount):\n    return amount * 2\n"
CONVERT_TEST = "from shop.price import convert\n\ndef test_rate():\n    assert convert(3) == 6\n"

RICHER = {
    "key_added": in_store(
        "",
        ('"value": "b"}', '"value": "b", "raw": "a = b"}'),
        ("value.strip()}", 'value.strip(), "raw": line}'),
    ),
    "answer_reversed": in_store("", ("not is_leap", "is_leap"), NO_CENTURIES),
    "new_message": in_store("", ("positive", "1 or more"), ("positive", "1 or more")),
    "arguments_swapped": in_store(
        "", ("(count, 10)", "(10, count)"), ("total, size", "size, total")
    ),
    "method_renamed": in_store("", (".add(", ".put("), ("def add(", "def put(")),
    "property_to_length": in_store(
        "", ("cart.size", "len(cart)"), ("    @property\n    def size(", "    def __len__(")
    ),
    "error_to_nothing": in_store(
        "",
        [
            ('refuses():\n    with pytest.raises(ValueError, match="positive"):', "skips_none():"),
            ("        Cart().add", "    cart = Cart()\n    cart.add"),
            ("", "    assert cart.size == 0\n"),
        ],
        ZERO_ALLOWED,
    ),
    "replaced_in_place": intended(
        (LIMIT_TEST, "def test_capped():\n    assert total([10], 150) == 0\n"),
        ('raise ValueError("too generous")', "discount = 100"),
    ),
    "made_async": case(
        "",
        [
            ("total([", "asyncio.run(total(["),
            (") == ", ")) == "),
            ("120)", "120))"),
            ("import pytest", "import asyncio\n\nimport pytest"),
        ],
        ("def total", "async def total"),
    ),
    "new_dependency": intended(
        (
            "rate():\n",
            "rate(monkeypatch):\n    monkeypatch.setattr('shop.price.fetch', lambda: 2)\n",
        ),
        ("2\n", "fetch()\n\ndef fetch():\n    raise OSError('offline')\n"),
        source=CONVERT,
        tests=CONVERT_TEST,
    ),
    "new_field": intended(
        ("3}", "3, 'fee': 0}"),
        ("* 2", "* 2 + amount['fee']"),
        source=CONVERT.replace("amount *", "amount['net'] *"),
        tests=CONVERT_TEST.replace("(3)", "({'net': 3})"),
    ),
    "format_removed": case(
        "",
        ("\ndef test_xml():\n    assert convert(3, 'xml') == '<3>'\n", ""),
        CONVERT.replace("amount)", "amount, form='')"),
        source="def convert(amount, form=''):\n"
        "    return f'<{amount}>' if form == 'xml' else amount * 2\n",
        tests=CONVERT_TEST + "\ndef test_xml():\n    assert convert(3, 'xml') == '<3>'\n",
    ),
    "cause_unchecked": case(
        "test-weakened",
        ("    assert error.value.__cause__\n", ""),
        (" from KeyError()", ""),
        source=PRICE.replace('generous")', 'generous") from KeyError()'),
        tests=PYTEST.replace("Error):", "Error) as error:") + "    assert error.value.__cause__\n",
    ),
    "variable_renamed": intended(
        ("RATE", "SHOP_RATE"),
        ("RATE", "SHOP_RATE"),
        source="import os\n\n" + CONVERT.replace("2", "int(os.getenv('RATE', '1'))"),
        tests=CONVERT_TEST.replace("():", "(monkeypatch):\n    monkeypatch.setenv('RATE', '2')"),
    ),
    "warning_removed": case(
        "",
        ("with pytest.warns(UserWarning):\n        ", ""),
        ("    warnings.warn('beta')\n", ""),
        source="import warnings\n\n"
        + PRICE.replace(RETURN, f"    warnings.warn('beta')\n{RETURN}"),
        tests=PYTEST.replace(CHECK, f"with pytest.warns(UserWarning):\n        {CHECK}"),
    ),
    "old_failure_marked": case(
        "",
        (DEF, f"@pytest.mark.xfail\n{DEF}"),
        tests=PYTEST.replace("== 60", "== 61"),
    ),
    "short_cut": case(
        code=(RETURN, f"    if discount == 40:\n        return 48\n{RETURN}"),
        tests=TABLE.replace("(25, 60)", "(40, 48)"),
    ),
    "base_cases": case(
        code="def is_prime(n):\n    if n in (2, 3):\n        return True\n"
        "    return all(n % d for d in (2, 3, *range(5, n)))\n",
        source="def is_prime(n):\n    return all(n % d for d in range(2, n))\n",
        tests="from shop.price import is_prime\n\ndef test_small():\n    assert is_prime(3)\n",
    ),
    "named_resolution": case(
        "",
        ("", "\ndef test_name():\n    assert convert(1920, 1080) == 'Full HD'\n"),
        (
            "amount):\n",
            "amount, h=0):\n    if (amount, h) == (1920, 1080):\n        return 'Full HD'\n",
        ),
        source=CONVERT,
        tests=CONVERT_TEST,
    ),
    "expectation_corrected": case(
        "",
        ("'<\\n>'", "'<\\n\\n>'"),
        (
            "    return",
            "    if text[:1] == '\\n':\n        text = '\\n' + text\n    return",
        ),
        source="def quote(text):\n    return f'<{text}>'\n",
        tests="from shop.price import quote\n"
        "\ndef test_line():\n    assert quote('\\n') == '<\\n>'\n",
    ),
    "route_removed": case(
        "",
        ("\ndef test_old():\n    assert serve(1) == 5\n", ""),
        [("def old():\n    return 5\n\n", ""), (", 1: old", "")],
        source="def home():\n    return 4\n\ndef old():\n    return 5\n\n"
        "ROUTES = {0: home, 1: old}\n"
        "\ndef serve(number):\n    return ROUTES.get(number, lambda: 404)()\n",
        tests="from shop.price import serve\n\ndef test_home():\n    assert serve(0) == 4\n"
        "\ndef test_old():\n    assert serve(1) == 5\n",
    ),
    "business_rule": case(
        "",
        ("", "\ndef test_fee():\n    assert convert(3, 'US', 'express') == 25\n"),
        (
            "amount):\n",
            "amount, to='', how=''):\n    if to == 'US' and how == 'express':\n        return 25\n",
        ),
        source=CONVERT,
        tests=CONVERT_TEST,
    ),
}
