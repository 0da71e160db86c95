import subprocess
import sys

import pytest
from support.repo import check, only, rules

from reviewer.session import open_session
from reviewer.testing import TestId

SETTINGS = """\
import sys
SECRET_KEY = "x"
TESTING = sys.argv[1] == "test"
INSTALLED_APPS = ["shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}}
"""
MODELS = """\
from django.db import models
class Item(models.Model):
    id = models.AutoField(primary_key=True)
    stock = models.IntegerField()
def available():
    return Item.objects.filter(stock__gt=0).count()
"""
TESTS = """\
from django.conf import settings
from django.test import TestCase
from shop.models import Item, available
class Stock(TestCase):
    def test_in_stock(self):
        self.assertTrue(settings.TESTING)
        Item.objects.create(stock=1)
        self.assertEqual(available(), 1)
"""
SOLD_OUT = """\
class SoldOut(TestCase):
    def test_none(self):
        Item.objects.create(stock=0)
        self.assertEqual(available(), 0)
"""
SITE = {
    "manage.py": """\
        import os, sys
        from django.core.management import execute_from_command_line
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
        execute_from_command_line(sys.argv)
        """,
    "settings.py": SETTINGS,
    "shop/__init__.py": "",
    "shop/models.py": MODELS,
    "shop/tests.py": TESTS + SOLD_OUT,
}
BUG = {"shop/models.py": MODELS.replace("__gt=", "__gte=")}
FAILING = TestId("shop/tests.py", "SoldOut", "test_none")


def test_a_bug_blocks_and_the_rerun_command_shows_it(repo):
    report = repo.change({**SITE, **only("tests")}, BUG).facts()
    assert [(f.rule, f.path, f.line) for f in report.findings] == [
        ("failing-test", "shop/tests.py", 12)
    ]
    with open_session(repo.path) as session:
        words = session.root.tests.runner.rerun_command([FAILING])
    done = subprocess.run(
        [*words[:2], sys.executable, *words[3:]], cwd=repo.path, capture_output=True, text=True
    )
    assert "Ran 1 test" in done.stderr
    assert "1 != 0" in done.stderr


PASSES_ARGUMENTS_ON = """\
import os, sys
from django.core.management import execute_from_command_line
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
execute_from_command_line([sys.argv[0], "test", *sys.argv[1:]])
"""
CONFIGURES_INLINE = """\
import sys, django
from django.conf import settings
from django.test.utils import get_runner
database = {"ENGINE": "django.db.backends.sqlite3"}
settings.configure(TESTING=True, INSTALLED_APPS=["shop"], DATABASES={"default": database})
django.setup()
sys.exit(get_runner(settings)().run_tests(sys.argv[1:] or ["shop"]))
"""


@pytest.mark.parametrize(
    "start",
    [
        {"runtests.py": PASSES_ARGUMENTS_ON},
        {"runtests.py": CONFIGURES_INLINE},
        {"tox.ini": "[testenv]\ncommands = django-admin test --settings settings\n"},
        {"Makefile": "test:\n\tDJANGO_SETTINGS_MODULE=settings python -m django test\n"},
        only("tests", extra='tests.runner = "django"\ntests.args = ["--settings=settings"]'),
    ],
)
def test_a_reusable_app_needs_no_manage_py(repo, start):
    app = {path: text for path, text in SITE.items() if path != "manage.py"}
    app["settings.py"] = SETTINGS.replace('sys.argv[1] == "test"', "True")
    report = repo.change({**app, **only("tests"), **start}, BUG).facts()
    assert [(f.rule, f.line) for f in report.findings] == [("failing-test", 12)]
    with open_session(repo.path) as session:
        words = session.root.tests.runner.rerun_command([FAILING])
    done = subprocess.run(
        [*words[:2], sys.executable, *words[3:]], cwd=repo.path, capture_output=True, text=True
    )
    assert "Ran 1 test" in done.stderr
    assert "1 != 0" in done.stderr


def test_deleting_the_failing_test_blocks(repo):
    head = {**BUG, "shop/tests.py": TESTS}
    report = repo.change({**SITE, **only("tests", "integrity")}, head).facts()
    assert (report.verdict, rules(report, "tests")) == ("blocked", [])


def test_the_projects_own_runner_and_settings_and_an_old_test_database(repo):
    own = {
        "ci.py": """\
            from settings import *
            TEST_RUNNER = "runner.Runner"
            DATABASES["default"]["TEST"] = {"NAME": "old.sqlite3"}
            """,
        "old.sqlite3": "",
        "runner.py": """\
            from django.test.runner import DiscoverRunner
            class Runner(DiscoverRunner):
                def __init__(self, **options):
                    super().__init__(**{**options, "parallel": 2, "failfast": True})
                    print("our own runner")
                def suite_result(self, *arguments, **named):
                    return 0
            """,
    }
    site = {f"site/{path}": text for path, text in {**SITE, **BUG, **own}.items()}
    repo.commit({**site, **only(extra='tests.runner = "django"\ntests.args = ["--settings=ci"]')})
    with open_session(repo.path, every_project=True) as session:
        run = session.project_for("site/manage.py").tests.suite()
    assert "our own runner" in run.process.output
    assert (run.problem, list(run.failed), len(run.passed)) == (None, [f"site/{FAILING}"], 1)


def test_a_site_that_no_longer_starts_blocks(repo):
    head = {"shop/models.py": "import absent\n" + MODELS}
    report = repo.change({**SITE, **only("tests")}, head).facts()
    assert [(f.rule, f.blocking) for f in report.findings] == [("collection-error", True)]
    assert "No module named 'absent'" in check(report, "tests").output


FUNCTION = """\
from shop.models import Item, available
def test_it():
    Item.objects.create(stock=0)
    assert available() == 0
"""


@pytest.mark.parametrize("test", [TESTS + SOLD_OUT, FUNCTION], ids=["class", "function"])
def test_proof_has_a_database(repo, tmp_path, sandbox, test):
    repo.change({**SITE, **only()}, BUG)
    (tmp_path / "proof.py").write_text(test)
    proof = repo.json("prove", tmp_path / "proof.py")
    assert (proof["base"], proof["head"]) == ("pass", "fail")
