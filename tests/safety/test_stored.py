"""What Demur stores is private, is bounded, and outlasts the cache if a person decided it."""

import json
import os
import shutil

import pytest
from click.testing import CliRunner
from support.repo import SHOP, check, only

from reviewer import waivers
from reviewer.cli import main
from reviewer.session import open_session
from reviewer.state import grants
from reviewer.util.cache import cache_home, state_folder


def hook(repo, event, session="s", more=""):
    fields = json.dumps({"hook_event_name": event, "session_id": session, "cwd": str(repo.path)})
    result = CliRunner().invoke(main, ["hook", "claude-code"], input=f"{fields[:-1]}{more}}}")
    return result.stdout


def test_nothing_in_the_cache_is_open_to_other_users(repo):
    (cache_home() / "objects").mkdir(mode=0o755)
    repo.commit({**SHOP, **only("tests", "types")})
    hook(repo.write({"notes.txt": "private"}), "UserPromptSubmit")
    hook(repo.write({"shop/more.py": "A = 1\n"}), "Stop")
    modes = {entry.name: entry.stat().st_mode & 0o777 for entry in cache_home().iterdir()}
    assert modes.keys() >= {"objects", "results", "tools", "reviews", "turns"}
    assert set(modes.values()) == {0o700}


def test_saved_trees_count_towards_the_limit_but_a_running_turn_keeps_its_own(repo, monkeypatch):
    monkeypatch.setenv("DEMUR_CACHE_MB", "1")
    repo.commit(only("security"))
    hook(repo.write({"data.bin": os.urandom(700_000)}), "UserPromptSubmit", "slow")
    for _ in range(4):
        hook(repo.write({"data.bin": os.urandom(700_000)}), "UserPromptSubmit")
        hook(repo, "Stop")
    assert sum(file.stat().st_size for file in cache_home().rglob("*")) < 2 * 2**20
    assert "BLOCKED" in hook(repo.write({"calc.py": "eval(input())\n"}), "Stop", "slow")


@pytest.mark.parametrize("stored_in", ["state", "cache"])
def test_waivers_and_grants_outlast_the_cache(repo, stored_in):
    repo.commit(only("security"))
    (finding,) = repo.write({"calc.py": "eval(input())\n"}).facts().findings
    with open_session(repo.path) as session:
        waivers.save_waiver(session.change, finding, "Trusted.")
    grants.save(repo.path, grants.Grants(variables=("SHOP_URL",)))
    for name in ("waivers", "grants") if stored_in == "cache" else ():
        shutil.move(state_folder(name), cache_home() / name)
    for _ in range(2):
        assert [f.waiver for f in repo.facts().findings] == ["Trusted."]
        assert grants.load(repo.path).variables == ("SHOP_URL",)
        shutil.rmtree(cache_home())


def test_a_policy_with_a_comment_or_a_rule_in_another_encoding_loads(repo):
    policy = "# Zoë's\nrules = ['No £ signs.']\n" + only()[".review.toml"]
    repo.change({".review.toml": policy.encode("cp1252")}, {"a.py": "missing\n"})
    assert check(repo.facts(), "lint").summary == "switched off by the policy"


def test_half_an_emoji_in_an_event_does_not_stop_the_review(repo):
    repo.commit(only("security"))
    assert hook(repo, "UserPromptSubmit", more=r', "prompt": "\\ud83d \ud83d\ude00 \ud83d"') == ""
    repo.write({"calc.py": "eval(input())\n"})
    assert "BLOCKED" in hook(repo, "Stop", more=r', "last_assistant_message": "\uDE00"')


def test_an_agents_thousands_of_files_are_counted_before_they_are_saved(repo):
    repo.commit(only(extra="limits.changed_files = 5"))
    hook(repo.write({f"mine/{n}": f"mine {n}" for n in range(9)}), "UserPromptSubmit")
    assert "INCOMPLETE" not in hook(repo.write({"one": "1"}), "Stop")
    saved = set(cache_home().glob("objects/*/??/*"))
    repo.write({f"node_modules/{n}.js": str(n) for n in range(9)})
    assert "more than 5 files" in hook(repo, "Stop")
    assert set(cache_home().glob("objects/*/??/*")) == saved


def test_a_large_file_from_before_the_turn_leaves_the_turn_complete(repo):
    repo.commit(only("security"))
    hook(repo.write({"rows.csv": b"a,b\n" * 9 * 2**20}), "UserPromptSubmit")
    assert "INCOMPLETE" not in hook(repo.write({"a.py": "A = 1\n"}), "Stop")
    assert "INCOMPLETE" in hook(repo.write({"b.csv": b"b\n" * 17 * 2**20, "a.py": ""}), "Stop")
