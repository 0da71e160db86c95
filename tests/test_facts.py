"""Spreading the checks over machines, and over the projects of a monorepo."""

import json

import pytest
from support.repo import SHOP, check, only

import reviewer

MANY = "import pytest\n@pytest.mark.parametrize('n', range(9))\ndef test_n(n):\n    assert n != 4\n"


@pytest.fixture
def save(repo, tmp_path):
    repo.change({**SHOP, **only("lint", "tests")}, {"tests/test_many.py": MANY})

    def run(*options):
        file = tmp_path / f"facts{len(list(tmp_path.glob('facts*')))}.json"
        repo.run("--head", "HEAD", *options, "--format", "json", "--output", file)
        return file

    return run


def test_parts_combine_and_a_missing_one_is_an_error(repo, save):
    shards = [save("--only", "tests", "--shard", f"{n}/2") for n in (1, 2)]
    lint = save("--only", "lint")

    def errors(*files):
        report = repo.facts(head="HEAD", facts=files)
        return [(c.name, c.summary) for c in report.checks if c.status == "error"]

    whole = repo.facts(head="HEAD", facts=[lint, *shards])
    assert [f.message.split()[0] for f in whole.findings] == ["test_n[4]"]
    assert sum(int(c.summary.split()[1]) for c in whole.checks if c.name == "tests") == 9
    assert (errors(lint, *shards), whole.only) == ([], ())
    assert errors(*shards) == [("lint", "no --facts file has its result")]
    assert errors(lint, shards[0]) == [("tests", "no --facts file has shard 2/2")]


def test_facts_for_another_commit_or_no_facts_at_all_are_incomplete(repo, save, tmp_path):
    old = save("--no-model")
    repo.commit({"tests/test_many.py": None, "a.py": ""})
    (tmp_path / "junk").write_text("null")
    for file in (old, tmp_path / "junk", tmp_path / "absent"):
        assert repo.facts(head="HEAD", facts=[file]).verdict == "incomplete"


def test_saved_facts_cannot_speak_for_the_reviewer(repo, save):
    file = save("--no-model")
    saved = json.loads(file.read_text())
    saved["checks"].append({"name": "reviewer", "status": "pass"})
    saved["findings"] = []
    file.write_text(json.dumps(saved))
    report = reviewer.review(repo.path, head="HEAD", facts=[file])
    assert check(report, "reviewer").status == "error"


def test_only_touched_projects_and_their_dependants_run(repo):
    projects = """
        [[projects]]
        path = "core"
        [[projects]]
        path = "apps/web"
        depends_on = ["core"]
        [[projects]]
        path = "other"
        """
    test = "import value\ndef test_it():\n    assert value.N == 1\n"
    base = only("tests", "lint", extra=projects)
    for folder in ("core", "apps/web", "other"):
        base |= {f"{folder}/value.py": "N = 1", f"{folder}/tests/test_it.py": test}
    report = repo.change(base, {"core/value.py": "N = 2", "tool.py": "missing"}).facts()
    ran = {c.project: c.status for c in report.checks if c.name == "tests"}
    assert ran == {"core": "fail", "apps/web": "pass", "": "skipped"}
    assert [f.path for f in report.findings] == ["core/tests/test_it.py", "tool.py"]
