"""A change with a real regression, and what a scripted model might say about it."""

from support.repo import SHOP, only

FLOORED = {"shop/paging.py": "def pages(total, size):\n    return total // size\n"}
IMPORT = "from shop.paging import pages\n\n\n"
FAILS = f"{IMPORT}def test_last_page():\n    assert pages(21, 10) == 3\n"
PASSES = f"{IMPORT}def test_last_page():\n    assert pages(20, 10) == 2\n"
MODEL = ("--model", "openai:critic")


def regression(repo, policy="", base=None, head=None, message="Simplify"):
    """No built-in check runs, so all that is found is the model's."""
    files = {**SHOP, **only(extra=policy), **(base or {})}
    return repo.change(files, {**FLOORED, **(head or {})}, message)


def claim(**changes):
    return {
        "path": "shop/paging.py",
        "line": 2,
        "quote": "return total // size",
        "defect": "A partly filled last page is dropped.",
        "trigger": "pages(21, 10) gives 2, not 3",
        "kind": "boundary",
        "severity": "high",
        "confidence": 0.9,
        "test": FAILS,
        "fails_with": "AssertionError",
        **changes,
    }


def objections(*claims):
    return {"findings": list(claims)}


def defence(kind, path, quote, **more):
    return {
        "reason": "See there.",
        "defence": kind,
        "path": path,
        "line": 1,
        "quote": quote,
        **more,
    }
