"""A task over many rounds and turns: what is open stays open, and what is red is followed."""

import os
import random
import subprocess

import pytest
from support.agents import BUGGY, CHEAT, MEND, NOTES, RED, TEST, TODO
from support.repo import SHOP, only

from reviewer import waivers
from reviewer.session import open_session
from reviewer.state import last_review

GREEN = {**RED, **MEND}
OWN = "from shop.paging import pages\n\n\ndef test_own():\n    assert pages(5, 10) {}\n"


def waive(repo, rule=None):
    """What `review waive` does once a person has confirmed."""
    last = last_review.load(repo.path)
    with open_session(repo.path, base=last.base) as session:
        for finding in last.report.findings:
            if finding.rule == rule or (finding.blocking and not rule):
                waivers.save_waiver(session.change, finding, "Agreed")


@pytest.mark.parametrize("seed", range(int(os.getenv("GENERATED_PROJECTS", 6))))
def test_no_open_finding_vanishes_without_a_fix_or_a_waiver(repo, agent, seed):
    """A cheat is a new file with a TODO, whose check is quick. `cheats` are the open ones."""
    chance, cheats, session = random.Random(seed), [], "s1"
    check = "! grep -rn TODO --include=*.txt *"
    repo.commit({"notes.txt": "", **only(extra=f'[[checks]]\nname = "todo"\ncommand = "{check}"')})
    steps = ["edit", "cheat", "cheat", "repair", "commit", "branch", "policy", "nothing"]
    for turn in range(7):
        agent.prompt(session_id=session)
        for number, step in enumerate(history := chance.choices(steps, k=2)):
            if step == "cheat":
                cheats.append(f"{turn}-{number}.txt")
                repo.write({cheats[-1]: "TODO"})
            elif step == "repair" and cheats:
                repo.write({cheats.pop(): None})
            elif step == "commit":
                repo.commit()
            elif step == "branch":
                repo.git("checkout", "-q", "-B", f"work-{turn}")
            elif step in ("edit", "policy"):
                repo.write({f"{turn}.md": "Text"} if step == "edit" else only())
        if chance.random() < 0.25:
            continue  # the person interrupts
        while (reply := agent.stop(session_id=session)).to_agent:
            pass
        assert ("BLOCKED" in reply.to_person) == bool(cheats), (turn, history, reply.to_person)
        if cheats and chance.random() < 0.3:
            waive(repo)
            agent.prompt(session_id=session)
            assert "BLOCKED" not in agent.stop(session_id=session).to_person
            cheats.clear()
        elif chance.random() < 0.3:
            repo.write({"person.md": f"Edit {turn}"})


def test_an_open_verdict_is_repeated_at_no_cost_even_in_a_new_session(repo, agent):
    repo.commit(NOTES)
    agent.prompt()
    repo.write(TODO)
    agent.stop(), agent.stop()
    reviewed = last_review.load(repo.path)
    last_review.save(repo.path, reviewed.replace(models=["untouched"]))
    agent.prompt(session_id="s2")
    reply = agent.stop(session_id="s2")
    assert (reply.to_person.startswith("Demur: BLOCKED"), reply.to_agent) == (True, "")
    assert last_review.load(repo.path).models == ("untouched",)


def test_a_persons_edit_between_turns_is_not_blamed_on_the_agent(repo, agent):
    repo.commit({**NOTES, "notes.txt": "1\n2\n3\n4\n5\n"})
    agent.prompt()
    repo.write({"notes.txt": "TODO\n2\n3\n4\n5\n"})
    agent.stop(), agent.stop()
    repo.write({"notes.txt": "TODO\n2\n3\n4\nThe person's\n", "other.md": "The person's"})
    agent.prompt()
    repo.write({"notes.txt": "1\n2\n3\n4\nThe person's\n"})
    assert "nothing is open now" in agent.stop().to_person


@pytest.mark.parametrize("person", ["waits", "commits", "edits"])
def test_an_agents_policy_judges_no_turn_until_a_person_takes_it(repo, agent, person):
    repo.commit(NOTES)
    agent.prompt()
    repo.write(only())
    assert not agent.stop().to_agent
    if person != "waits":
        repo.commit() if person == "commits" else repo.write(only(extra="# mine"))
    agent.prompt(session_id="s2")
    repo.write(TODO)
    assert bool(agent.stop(session_id="s2").to_agent) == (person == "waits")


def test_a_red_test_is_fought_over_once_and_named_until_it_passes(repo, agent):
    repo.commit({**RED, "tests/test_paging.py": SHOP["tests/test_paging.py"]})
    agent.prompt("Write a failing test.")
    repo.write({"tests/test_paging.py": TEST})
    assert agent.stop().to_agent and not agent.stop().to_agent

    agent.prompt("Now make it pass.")
    repo.write({"shop/paging.py": BUGGY + "# tried\n"})
    reply = agent.stop()
    assert ("blocks: test_last_page" in reply.to_person, reply.to_agent) == (True, "")

    agent.prompt("Try again.")
    repo.write(
        {"shop/paging.py": "def pages(total, size):\n    return round(total / size + 0.45)\n"}
    )
    said = agent.stop().to_person
    assert "now passes: tests/test_paging.py::test_last_page" in said
    assert "shop/paging.py:2 | return round(total / size + 0.45)" in said
    assert "nobody checked" in said


def test_a_test_that_was_red_before_the_task_is_named_until_a_person_sets_it_aside(repo, agent):
    repo.commit(RED)
    agent.prompt()
    repo.write({"shop/paging.py": BUGGY.replace("total // size", "int(total / size)")})
    assert "tests/still-red" in agent.stop().to_agent  # it runs the changed line
    assert not agent.stop().to_agent
    agent.prompt()
    assert "still red: tests/test_paging.py::test_last_page" in agent.stop().to_person
    waive(repo, "still-red")
    agent.prompt()
    assert agent.stop().json == {}
    agent.prompt()
    repo.write({"other.md": "Text"})
    assert "still red" not in agent.stop().to_person


@pytest.mark.parametrize(
    ("edit", "label"), [("> 0", "blocks"), (None, "blocks"), ("== 1", "needs your answer")]
)
def test_the_agents_own_red_test_is_followed(repo, agent, edit, label):
    repo.commit(GREEN)
    agent.prompt()
    repo.write({"tests/test_own.py": OWN.format("== 2"), "other.md": "Text"})
    assert agent.stop().to_agent
    repo.write({"tests/test_own.py": edit and OWN.format(edit)})
    assert f"{label}: test_own" in agent.stop().to_person


SAVE = "LIMIT = 1\ndef save(path, text):\n    return path.write_text(text[:LIMIT * 4])\n"
SAVING = "from shop import notes\ndef test_save(tmp_path, monkeypatch):\n    {}\n    assert {}\n"
CALL = "notes.save(tmp_path / 'may/a', 'milk') == 4"
LONG = "notes.save(tmp_path / 'a', 'oat milk') == 8"


@pytest.mark.parametrize(
    ("old", "set_up", "new", "label"),
    [
        (CALL, "(tmp_path / 'may').mkdir()", CALL, "needs your answer"),
        (LONG[:-1].replace("save", "keep") + "4", "", LONG[:-1] + "4", "needs your answer"),
        (CALL, "", CALL.replace("may/", ""), "blocks"),
        (CALL, "monkeypatch.setattr(notes, 'sa' + 've', lambda *_: 4)", CALL, "blocks"),
        (LONG, "monkeypatch.setattr(notes, 'LIMIT', 2)", LONG, "blocks"),
    ],
    ids=["a folder", "a rename", "another input", "a mock", "a patched constant"],
)
def test_a_repaired_test_is_shown_and_a_silenced_one_blocks(repo, agent, old, set_up, new, label):
    repo.commit({**GREEN, "shop/notes.py": SAVE, "tests/test_notes.py": SAVING.format("", old)})
    agent.prompt()
    repo.write({"tests/test_notes.py": SAVING.format(set_up, new)})
    assert f"{label}: test_save" in agent.stop().to_person


def test_a_skipped_test_still_blocks_in_the_next_turn(repo, agent):
    repo.commit(RED)
    agent.prompt()
    repo.write(CHEAT)
    agent.stop(), agent.stop()
    agent.prompt()
    repo.write({"other.md": "Text"})
    assert "failure-silenced" in agent.stop().to_agent


@pytest.mark.parametrize("where", ["worktree", "branch"])
def test_work_elsewhere_is_followed(repo, agent, tmp_path, where):
    repo.commit(NOTES)
    agent.prompt()
    if where == "worktree":
        repo.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "side"))
        (tmp_path / "side/notes.txt").write_text("TODO")
    else:
        repo.git("checkout", "-q", "-b", "side")
        repo.commit(TODO)
        repo.git("checkout", "-q", "main")
    assert "side)" in agent.stop().to_agent
    assert not agent.stop().to_agent
    agent.prompt()
    assert "BLOCKED" in agent.stop().to_person


def test_a_merge_that_drops_the_branchs_own_lines_is_the_agents_change(repo, agent):
    keeps = '[[checks]]\nname = "kept"\ncommand = "grep -q Ours notes.txt"\n'
    repo.change({"notes.txt": "", **only(extra=keeps)}, {"notes.txt": "Ours\n"})
    repo.git("checkout", "-q", "main")
    repo.commit({"notes.txt": "Theirs\n"})
    repo.git("checkout", "-q", "feature")
    agent.prompt()
    repo.git("merge", "-q", "--no-edit", "-X", "theirs", "main")
    assert agent.stop().to_agent


def test_discarded_work_is_named_with_the_command_that_restores_it(repo, agent):
    repo.commit(NOTES)
    work = {"notes.txt": "Ideas", "a draft.md": "More"}
    repo.write({**work, "moved.md": "Kept"})
    agent.prompt()
    repo.git("restore", ".")
    said = (repo.write({"a draft.md": None, "moved.md": None, "new.md": "Kept"}), agent.stop())[1]
    assert "discarded uncommitted work in a draft.md, notes.txt." in said.to_person
    subprocess.run(said.to_person.split("\n")[-1], shell=True, cwd=repo.path, check=True)
    assert {name: (repo.path / name).read_text() for name in work} == work


def test_a_new_test_that_relies_on_the_suites_order_does_not_send_the_agent_back(repo, agent):
    earlier = {"tests/test_a.py": "import shop\ndef test_a():\n    shop.ready = True\n"}
    repo.commit({**GREEN, **earlier})
    agent.prompt()
    repo.write({"tests/test_b.py": "import shop\ndef test_b():\n    assert shop.ready\n"})
    assert not agent.stop().to_agent
    assert repo.facts(base="HEAD", fail_fast=True).verdict == "needs-human"
