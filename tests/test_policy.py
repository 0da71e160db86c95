import pytest
from support.repo import only

from reviewer import UsageError
from reviewer.policy import PRESETS, load_policy


def policy(text, name=".review.toml", choice=None):
    return load_policy({name: text}.get, choice)


@pytest.mark.parametrize("preset", PRESETS)
def test_preset_lies_under_the_repositorys_keys(preset):
    loaded = policy('tests.args = ["-x"]', choice=preset)
    assert (loaded.preset, loaded.tests.args, loaded.tests.enabled) == (preset, ("-x",), True)


def test_pyproject_table():
    assert policy('[tool.review]\nlocked = ["a/**"]', "pyproject.toml").locked == ("a/**",)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('lockd = ["x"]', "nearest known key is 'locked'"),
        ("[tests]\narg = []", "nearest known key is 'tests.args'"),
        ("[tests]\nlocked = []", "nearest known key is 'locked'"),
        ('[[checks]]\nname = "a"\ncomand = "b"', "'checks.command'"),
        ('locked = "tests"', "locked: Input should be a list"),
        ('preset = "lax"', "'default', 'strict' or 'advisory'"),
        ("preset = ", "not valid TOML"),
        ('tests.env = ["OPENAI_API_KEY"]', "must never see"),
        ('tests.env = ["A=1"]', "without values"),
        ('[[checks]]\nname = "lint"\ncommand = "true"', "is taken"),
        ('[[projects]]\npath = "../x"', "inside the repository"),
        ('[[projects]]\npath = "a"\ndepends_on = ["b"]', "depends_on names 'b'"),
    ],
)
def test_bad_policy_names_the_cause(text, complaint):
    with pytest.raises(UsageError, match=complaint):
        policy(text)


def test_policy_saved_with_a_bom_and_crlf(repo):
    saved = b"\xef\xbb\xbf" + only()[".review.toml"].replace("\n", "\r\n").encode()
    report = repo.change({".review.toml": saved}, {"a.py": "missing"}).facts()
    assert {check.status for check in report.checks} == {"skipped"}


def test_policy_and_settings_come_from_the_tip_of_the_base(repo):
    loosened = {".review.toml": 'preset = "advisory"', "ruff.toml": "lint.select = []"}
    repo.change(only("lint"), {"a.py": "import os\n", **loosened})
    assert repo.facts().verdict == "needs-human"
    repo.git("checkout", "-q", "main")
    repo.commit({"ruff.toml": 'lint.select = ["F"]'})
    assert repo.facts(head="feature").verdict == "blocked"


def test_advisory_blocks_nothing_and_strict_blocks_more(repo):
    repo.change(only("lint", extra='sandbox.mode = "auto"'), {"a.py": "import os\nmissing\n"})
    advisory, strict = repo.facts(policy="advisory"), repo.facts(policy="strict")
    assert [(f.blocking, f.severity) for f in advisory.findings] == [
        (False, "high"),
        (False, "low"),
    ]
    assert [f.blocking for f in strict.findings] == [True, True]
