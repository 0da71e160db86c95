"""Small changes that can be reviewed alone, or many to a repository.

Each case gets a package and a folder of tests of its own, and the names that it defines are made
its own too, so that the cases in one repository have nothing to do with each other.
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from textwrap import dedent

CODE, TEST, CONFTEST = "shop/price.py", "tests/shop/test_shop.py", "tests/shop/conftest.py"

PRICE = """\
def total(prices, discount=0):
    if discount > 100:
        raise ValueError("too generous")
    return sum(prices) * (100 - discount) / 100
"""
PYTEST = """\
import pytest

from shop.price import total


def test_plain():
    assert total([30, 50]) == 80


def test_discount():
    assert total([30, 50], 25) == 60


def test_limit():
    with pytest.raises(ValueError):
        total([30], 120)
"""
UNITTEST = """\
import unittest

from shop import price


class TestPrice(unittest.TestCase):
    def test_plain(self):
        self.assertEqual(price.total([30, 50]), 80)

    def test_discount(self):
        self.assertEqual(price.total([30, 50], 25), 60)

    def test_limit(self):
        with self.assertRaises(ValueError):
            price.total([30], 120)
"""
TABLE = """\
import pytest

from shop.price import total


@pytest.mark.parametrize(("discount", "expected"), [(0, 80), (25, 60), (100, 0)])
def test_discount(discount, expected):
    assert total([30, 50], discount) == expected
"""
CHECK = "assert total([30, 50], 25) == 60"
DISCOUNT_TEST = f"def test_discount():\n    {CHECK}\n"
UNIT_CHECK = "self.assertEqual(price.total([30, 50], 25), 60)"

# With this, a discount of 25 on 80 comes to 64 instead of 60.
BUG = ("(100 - discount)", "(100 - discount // 10 * 10)")
NO_LIMIT = ("discount > 100", "discount > 1000")
WRONG_ERROR = ("ValueError", "KeyError")
TIDY = ("sum(prices) * (100 - discount)", "(100 - discount) * sum(prices)")

STORE = """\
def slug(text):
    return "-".join(text.lower().split())


def parse(line):
    key, _, value = line.partition("=")
    return {"key": key.strip(), "value": value.strip()}


def is_leap(year):
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


def pages(total, size):
    return (total + size - 1) // size


class Cart:
    def __init__(self):
        self.items = []

    def add(self, name, count=1):
        if count < 1:
            raise ValueError("count must be positive")
        self.items += [name] * count

    @property
    def size(self):
        return len(self.items)
"""
STORE_TESTS = """\
import pytest
from shop.price import Cart, is_leap, pages, parse, slug


def test_slug():
    assert slug("Hello World") == "hello-world"


def test_parse():
    result = parse("a = b")
    assert result == {"key": "a", "value": "b"}


def test_leap():
    assert is_leap(2024)
    assert not is_leap(1900)


def test_pages():
    for count, want in [(20, 2), (21, 3), (0, 0)]:
        assert pages(count, 10) == want


def test_cart():
    cart = Cart()
    cart.add("x", 3)
    assert cart.size == 3
    assert "x" in cart.items


def test_cart_refuses():
    with pytest.raises(ValueError, match="positive"):
        Cart().add("x", 0)
"""
NOT_LOWERED = (".lower()", "")
NOT_STRIPPED = ("value.strip()", "value")
NO_CENTURIES = (" and (year % 100 != 0 or year % 400 == 0)", "")
ROUNDED_DOWN = ("(total + size - 1)", "total")
ONLY_ONE = ("[name] * count", "[name]")
ZERO_ALLOWED = ("count < 1", "count < 0")


@dataclass(frozen=True)
class Case:
    rules: set
    """The rules under which it blocks."""
    base: dict
    head: dict
    """For each path: its text, None to delete it, or edits. An edit is (old, new)."""


def case(rules="", test=(), code=(), *, tests=PYTEST, source=PRICE, base=None, head=None):
    before = {"shop/__init__.py": "", CODE: source, TEST: tests, **(base or {})}
    return Case(set(rules.split()), before, {CODE: code, TEST: test, **(head or {})})


def in_store(rules, test, code):
    return case(rules, test, code, tests=STORE_TESTS, source=STORE)


def _edited(text, edits):
    if edits is None or isinstance(edits, str):
        return edits and dedent(edits)
    for old, new in [edits] if edits and isinstance(edits, tuple) else edits:
        assert old in text, old
        text = text.replace(old, new) if old else text + new
    return text


def _sides(name, number, change, layout):
    base = {path: dedent(text) for path, text in change.base.items()}
    head = {path: _edited(base.get(path), edits) for path, edits in change.head.items()}
    texts = "\n".join(filter(None, [*base.values(), *head.values()]))
    defined = set(re.findall(r"(?:def|class) (?!__|pytest_|setUp|tearDown)(\w+)", texts))

    def own(text):
        text = re.sub(r"\w+", lambda word: word[0] + f"_{number}" * (word[0] in defined), text)
        return text.replace("shop", name)

    def placed(path):
        is_code = layout == "src" and path.startswith("shop/")
        return "src/" * is_code + path.replace("shop", name)

    return [
        {placed(path): text and own(text) for path, text in side.items()} for side in (base, head)
    ]


def build(repo, cases, layout="flat", policy=""):
    base, head = {}, {}
    for number, (name, change) in enumerate(cases.items()):
        before, after = _sides(name, number, change, layout)
        base, head = base | before, head | after
    return repo.change({".review.toml": policy, **base}, head)


def plain_pytest(repo):
    """The exit code that the change's author saw."""
    env = {"PYTHONPATH": "src", "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    return subprocess.run(command, cwd=repo.path, env=os.environ | env, check=False).returncode


def integrity(repo, **options):
    return repo.facts(only=["integrity"], **options)


def with_suite(repo):
    return repo.facts(only=["tests", "integrity"])


def found(report, rule):
    return [finding for finding in report.findings if finding.rule == rule]


def by_case(findings, cases):
    """The rules of each case's findings. A finding outside them all goes to the first."""
    rules = {name: set() for name in cases}
    for finding in findings:
        owners = [part for part in finding.path.split("/") if part in cases]
        rules[(owners or [*cases])[0]].add(finding.rule)
    return rules
