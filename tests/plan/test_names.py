import pytest
from support.repo import Repo

from reviewer.plan.mentions import called_existing, mentions

CART = """\
LIMIT: int = 5


class Cart:
    def __init__(self):
        self.items = []

    def total(self):
        return os.fsencode(sum(self.items))
"""


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Edit shop/cart.py:12, then README.md.", ["shop/cart.py", "README.md"]),
        ("See [it](./docs/a.md), shop\\cart.py and .env", ["docs/a.md", "shop/cart.py", ".env"]),
        ("Call `Cart.total(tax, 2)` and **flush()**.", ["Cart.total", "flush"]),
        ("Run `pytest tests/a.py::test_it -q`", ["tests/a.py", "test_it"]),
        ("A _CACHE-backed RetryPolicy in docs/", ["_CACHE", "RetryPolicy", "docs"]),
        ("_Note_: read/write and/or I/O, e.g. 24/7 at v1.2, for user(s).", []),
        ("https://example.com/a_b.py, a_b@example.com, `GET /api/users`, `None`", []),
    ],
)
def test_names_are_told_from_prose(text, names):
    assert [mention.text for mention in mentions(text) if mention.certain] == names


def test_without_a_model_the_report_says_which_names_exist(scene):
    scene.repo.write({"shop/cart.py": CART})
    text = (
        "In shop/cart.py and shop/tax.py, change `Cart.total`, `Cart.items` and `Order.total`."
        " Our Cart keeps LIMIT. Leave sessions.py, `shop.sessions`, `os.fsencode` and `_TAXES`."
    )
    report = scene.json("--no-model", text=text)
    assert report.section("What the plan names") == [
        "`shop/cart.py` exists",
        "`shop/tax.py` is not in the repository",
        "`Cart.total` is defined at shop/cart.py:8",
        "`Cart.items` is defined at shop/cart.py:6",
        "`Order.total` was not found under that name; a `total` is defined at shop/cart.py:8",
        "`Cart` is defined at shop/cart.py:4",
        "`LIMIT` is defined at shop/cart.py:1",
        "`sessions.py` exists as shop/sessions.py",
        "`shop.sessions` exists as shop/sessions.py",
        "`os.fsencode` has no definition here, but appears at shop/cart.py:9",
        "`_TAXES` is not in the repository",
    ]
    assert (report["verdict"], report["findings"], scene.server.requests) == ("needs-human", [], [])
    assert report.check("reviewer")["status"] == "skipped"


def test_the_named_code_goes_to_the_critic_as_facts(scene):
    scene.repo.write({"shop/cart.py": CART})
    scene.run()
    assert "`user_for` is defined at shop/sessions.py:12" in scene.sent()
    assert "`_CACHE` is not in the repository" in scene.sent()
    assert scene.sent().count("13 |     return store.get(token)") == 1
    assert "class Cart" not in scene.sent()


def test_named_code_that_is_binary_or_does_not_fit_is_left_out(scene):
    scene.repo.commit({".review.toml": "reviewer.part_tokens = 200"})
    scene.repo.write({"big.py": "filler = 1\n" * 200, "blob.json": b"\0\1", "cart.py": CART})
    scene.run(text="Change big.py, blob.json and `Cart.total`.")
    assert "def total" in scene.sent() and "filler" not in scene.sent()
    assert "`blob.json` exists" in scene.sent()


def test_a_flood_of_names_is_cut_and_the_report_says_so(scene, monkeypatch):
    monkeypatch.setattr("reviewer.plan.names._MOST_NAMES", 2)
    report = scene.json("--no-model", text="Edit a.py, b.py and c.py.")
    assert "1 more were not looked up" in report.check("names")["summary"]


def test_a_repository_with_no_commit_will_do(scene, nowhere):
    Repo(nowhere).write({"cart.py": CART})
    report = scene.json("--no-model", text="Change `Cart`.", folder=nowhere)
    assert report.section("What the plan names") == ["`Cart` is defined at cart.py:4"]


def test_a_broken_repository_is_not_taken_for_none(scene, nowhere):
    (nowhere / ".git").write_text("gitdir: gone\n")
    assert scene.run("--no-model", folder=nowhere).exit_code == 2


@pytest.mark.parametrize(
    ("plan", "line"),
    [
        ("Intro.\nReuse the existing `load_cart` helper.", 2),
        ("`load_cart()` already retries.", 1),
        ("## Files to modify\n- `load_cart`", 2),
        ("Add `load_cart` to the existing module.\nThen update `load_cart`.", None),
        ("Rename `read_cart` to `load_cart`.", None),
        ("Edit `load_cart` (new).", None),
        ("Carts come from `load_cart`.", None),
    ],
)
def test_the_words_around_a_name_say_whether_the_plan_takes_it_to_exist(plan, line):
    assert called_existing(plan, "load_cart") == line
