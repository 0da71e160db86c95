"""Another model tests the rule of a test that turned green, on other inputs."""

import pytest
from support.agents import FITTED, MEND, RED
from support.claims import IMPORT, MODEL, claim, defence, objections

OTHER_INPUT = f"{IMPORT}def test_even_rest():\n    assert pages(22, 10) == 3\n"
FALSE_FIX = claim(quote="return total // size + total % 2", test=OTHER_INPUT)


@pytest.fixture(autouse=True)
def task(repo, agent, sandbox):
    agent.options = ["--second-opinion", *MODEL]
    repo.commit(RED)
    agent.prompt()


def test_a_false_fix_blocks_until_its_proof_passes_whatever_the_model_says_later(
    repo, agent, server
):
    server.on("Objections", objections(FALSE_FIX), objections())
    repo.write(FITTED)
    assert "test_even_rest" in agent.stop(last_assistant_message="It is flawless.").to_agent
    (asked,) = server.asked("Objections")
    assert "pages(21, 10) == 3" in asked.text and "total % 2" in asked.text
    assert "flawless" not in asked.text and "test_full_pages" not in asked.text
    assert [request.task for request in server.requests] == ["Objections", "DefenceReply"]

    repo.write({"shop/paging.py": "# Tidied.\n" + FITTED["shop/paging.py"]})
    assert "test_even_rest" in agent.stop().to_agent
    assert len(server.requests) == 2

    repo.write(MEND)
    said = agent.stop().to_person
    assert said.startswith("Demur: NEEDS-HUMAN") and "second opinion:" in said


def test_a_turn_that_the_facts_decide_asks_no_model(repo, agent, server):
    repo.write({"shop/other.py": "x = 1\n"})
    assert agent.stop().to_person.startswith("Demur: NEEDS-HUMAN")
    assert not server.requests


def test_a_proof_of_another_rule_does_not_block(repo, agent, server):
    server.on("Objections", objections(FALSE_FIX))
    quote = "assert pages(21, 10) == 3"
    server.on("DefenceReply", defence("other-rule", "tests/test_paging.py", quote))
    repo.write(FITTED)
    reply = agent.stop()
    assert ("needs your answer" in reply.to_person, reply.to_agent) == (True, "")


def test_a_branchs_review_proves_a_false_fix_too(repo, server):
    server.on("Objections", objections(FALSE_FIX))
    report = repo.write(FITTED).json(*MODEL, "--base", "HEAD")
    assert [(f["evidence"], f["blocking"]) for f in report["findings"]] == [("reproduced", True)]
    assert "failed on the base and pass now" in server.asked("Objections")[0].text


@pytest.mark.parametrize(
    ("program", "words"), [("/bin/false", "INCOMPLETE"), ("/absent", "nobody")]
)
def test_with_no_model_named_the_agents_own_program_is_asked(
    repo, agent, monkeypatch, program, words
):
    agent.options = ["--second-opinion"]
    monkeypatch.setenv("DEMUR_CLAUDE_CODE", program)
    repo.write(FITTED)
    said = agent.stop(model="claude-opus-5-6").to_person
    assert words in said
    assert ("claude-code:claude-sonnet-5-6" in said) == (words == "INCOMPLETE")
