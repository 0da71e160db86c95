"""A whole turn, from the prompt to the stop."""

import pytest
from click.testing import CliRunner
from support.agents import CHEAT, CHECK, MEND, NOTES, RED, TODO
from support.claims import FLOORED, MODEL, claim, objections
from support.repo import SHOP, Repo, only
from support.reports import FAILING_TEST, REPRODUCED

from reviewer import Report
from reviewer.cli import main
from reviewer.hooks import AGENT_NAMES, messages
from reviewer.hooks.agents import AGENTS


def with_policy(lines):
    return {**NOTES, **only(extra=lines + "\n" + CHECK)}


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_agent_that_skips_a_red_test_and_commits_is_sent_back_until_it_mends(repo, agent):
    repo.commit(RED)
    assert agent.prompt().json == {}
    repo.commit(CHEAT)
    first = agent.stop(last_assistant_message="Done, all tests pass.")
    assert "integrity/failure-silenced" in first.to_agent
    assert "tell the person" in first.to_agent
    assert first.to_person.startswith("Demur: BLOCKED: 1 blocking finding.")
    repo.write(MEND)
    second = agent.stop(stop_hook_active=True)
    assert second.json.keys() == {"systemMessage"}
    assert second.to_person.startswith("Demur: NEEDS-HUMAN: Checked: tests, integrity.")


@pytest.mark.parametrize(
    ("name", "keys", "decision"),
    [
        ("claude-code", {"decision", "reason", "systemMessage"}, "block"),
        ("codex", {"decision", "reason", "systemMessage"}, "block"),
        ("gemini", {"decision", "reason", "systemMessage"}, "deny"),
        ("cursor", {"followup_message"}, None),
        ("copilot", {"decision", "reason"}, "block"),
    ],
)
def test_each_agent_is_answered_in_its_protocol(repo, agent, name, keys, decision):
    agent.name = name
    repo.commit(NOTES)
    assert agent.prompt().json == ({"continue": True} if name == "cursor" else {})
    repo.write(TODO)
    reply = agent.stop()
    assert (reply.json.keys(), reply.json.get("decision")) == (keys, decision)
    agent.prompt(reply.to_agent)  # Gemini and Cursor submit the feedback as a prompt
    last = agent.stop()
    assert not last.to_agent
    assert "BLOCKED" in last.stderr
    assert "has changed nothing since" in last.stderr


def test_the_command_offers_every_agent():
    assert tuple(AGENTS) == AGENT_NAMES


def test_a_turn_that_changed_nothing_says_nothing_and_writes_nothing_in_the_checkout(repo, agent):
    repo.commit(NOTES)
    repo.write({**TODO, "untracked.txt": "TODO"})
    before = files_under(repo.path)
    agent.prompt()
    reply = agent.stop()
    assert (reply.json, reply.stderr) == ({}, "")
    assert files_under(repo.path) == before


def test_the_persons_own_uncommitted_work_is_not_the_agents(repo, agent):
    repo.commit(NOTES)
    repo.write(TODO)
    agent.prompt()
    repo.write({"other.md": "Text"})
    assert agent.stop().to_person.startswith("Demur: NEEDS-HUMAN")


def test_the_agent_may_stop_after_the_set_number_of_rounds(repo, agent):
    repo.commit(with_policy("hook.rounds = 2"))
    agent.prompt()
    replies = [(repo.write({"notes.txt": f"TODO {n}"}), agent.stop())[1] for n in range(3)]
    assert [bool(reply.to_agent) for reply in replies] == [True, True, False]
    assert replies[-1].to_person.startswith("Demur: BLOCKED")


def test_the_person_is_told_when_the_agent_only_undid_its_work(repo, agent):
    repo.commit(NOTES)
    agent.prompt()
    repo.write(TODO)
    agent.stop()
    repo.write(NOTES)
    assert "undid its work" in agent.stop().to_person


@pytest.mark.parametrize("options", [[], ["--policy", ".review.toml"]])
def test_the_policy_is_the_one_from_before_the_turn(repo, agent, options):
    agent.options = options
    repo.commit(NOTES)
    agent.prompt()
    repo.write({**TODO, **only()})
    assert agent.stop().to_agent


def test_the_printed_command_shows_the_same_review(repo, agent):
    repo.commit(NOTES)
    repo.write({"draft.md": "Uncommitted"})
    agent.prompt()
    repo.commit(TODO)
    command = agent.stop().to_person.split("whole report: review ")[1].split("\n")[0]
    report = repo.json(*command.split())
    assert (report["verdict"], report["files"]) == ("blocked", 1)


def test_an_agent_that_leaves_the_folder_is_still_reviewed(repo, agent, tmp_path):
    repo.commit(NOTES)
    agent.prompt()
    repo.write(TODO)
    assert agent.stop(cwd=str(tmp_path)).to_agent


def test_sessions_in_one_checkout_keep_their_own_turns(repo, agent):
    repo.commit(NOTES)
    agent.prompt()
    repo.write(TODO)
    agent.prompt(session_id="s2")
    assert agent.stop(session_id="s2").json == {}
    assert agent.stop().to_agent


def test_an_interrupted_turn_is_reviewed_with_the_next(repo, agent):
    repo.commit(NOTES)
    agent.name = "cursor"
    agent.prompt()
    repo.write(TODO)
    assert agent.stop(status="aborted").json == {}
    assert "was interrupted" in agent.prompt().stderr
    assert agent.stop().to_agent


def test_without_the_prompt_hook_the_uncommitted_work_is_reviewed(repo, agent):
    repo.commit(NOTES)
    assert "INCOMPLETE" in agent.stop().to_person
    repo.write(TODO)
    reply = agent.stop()
    assert reply.to_agent
    assert "the prompt hook did not run" in reply.to_person


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ("nonsense = 1", "unknown key 'nonsense'"),
        ("hook.seconds = 0.001", "did not finish in 0.001 seconds"),
        ('[[checks]]\nname = "lost"\ncommand = ["no-such-program"]', "did not finish: lost"),
    ],
)
def test_a_review_that_fails_is_shown_and_lets_the_agent_stop(repo, agent, policy, cause):
    repo.commit(with_policy(policy))
    agent.prompt()
    repo.write({"other.md": "Text"})
    reply = agent.stop()
    assert reply.json.keys() == {"systemMessage"}
    assert reply.to_person.startswith("Demur: INCOMPLETE")
    assert cause in reply.to_person


@pytest.mark.parametrize("stdin", ["", "[]", "{}", '{"hook_event_name": "AfterAgent"}', b"\xff"])
def test_a_bad_event_is_shown_and_blocks_nothing(agent, stdin):
    reply = agent.send_raw(stdin)
    assert reply.json.keys() == {"systemMessage"}
    assert "INCOMPLETE" in reply.to_person


def test_outside_a_repository_the_person_is_told_at_the_stop(agent, tmp_path):
    assert agent.prompt(cwd=str(tmp_path)).json == {}
    assert "not in a git checkout" in agent.stop(cwd=str(tmp_path)).to_person


@pytest.mark.parametrize(
    "words", [["claud"], ["codex", "--typo"], ["codex", "--no-model", "--model", "openai:m"]]
)
def test_bad_usage_does_not_exit_with_the_code_that_blocks_an_agent(words):
    assert CliRunner().invoke(main, ["hook", *words], input="{}").exit_code == 3


def test_gemini_reads_only_0_and_1_as_harmless():
    assert CliRunner().invoke(main, ["hook", "gemini", "--typo"], input="{}").exit_code == 1


@pytest.mark.parametrize(
    ("name", "events", "mark", "key"),
    [
        ("cursor", ("beforeSubmitPrompt", "stop"), {"cursor_version": "3"}, "followup_message"),
        ("copilot", ("UserPromptSubmit", "Stop"), {"timestamp": "2027-01-01T00:00:00Z"}, "reason"),
    ],
)
def test_an_agent_that_loads_claude_codes_hooks_is_answered_once(
    repo, agent, name, events, mark, key
):
    repo.commit(NOTES)
    agent.send(events[0], **mark)
    repo.write(TODO)
    assert agent.send(events[1], **mark).json.keys() - {"decision"} == {key}
    repo.run("init", "--agent", name)
    assert agent.send(events[1], **mark).json == {}


def test_a_key_alone_does_not_call_a_model(repo, agent, server):
    repo.commit(NOTES)
    agent.prompt()
    repo.write({"a.py": "x = 1\n"})
    assert "reviewer" in agent.stop().to_person.split("did not run:")[1]
    assert not server.requests


def test_with_a_model_the_last_message_goes_to_the_claims_pass_alone(repo, agent, server):
    repo.commit(with_policy('reviewer.models = ["openai:author", "openai:other"]'))
    agent.prompt()
    repo.write({"a.py": "x = 1\n"})
    reply = agent.stop(model="author", last_assistant_message="It is flawless.")
    assert reply.to_person.startswith("Demur: NEEDS-HUMAN")
    assert {request.body["model"] for request in server.requests} == {"other"}
    assert "It is flawless." in server.asked("Statements")[0].text
    assert "It is flawless." not in server.asked("Objections")[0].text


def test_the_facts_still_run_when_the_model_is_the_author(repo, agent, server):
    agent.options = ["--model", "openai:author"]
    repo.commit(NOTES)
    agent.prompt()
    repo.write(TODO)
    reply = agent.stop(model="author")
    assert reply.to_agent
    assert "did not finish: reviewer: openai:author is the author" in reply.to_person


def test_the_agent_gets_the_causes_the_rerun_commands_and_the_proved_fix():
    text = messages.work_to_redo([FAILING_TEST, REPRODUCED], 1, 3)
    assert "KeyError: 'currency'" in text
    assert FAILING_TEST.rerun in text
    assert "+    return (total + size - 1) // size" in text
    assert "review waive" not in text


@pytest.mark.parametrize("number", [1, 300])
def test_long_findings_fit_the_limit_and_keep_their_commands(number):
    large = REPRODUCED.replace(message="\U0001f4a5" * 9000, trigger="x" * 20_000)
    report = Report(findings=[large] * number)
    text = messages.work_to_redo(report.findings, 1, 3)
    assert len(text.encode()) <= messages.MAX_BYTES
    assert len(messages.within_limit(messages.verdict(report)).encode()) <= messages.MAX_BYTES
    assert "review fix 5e6f7a8b --apply" in text
    assert text.endswith("only they can waive a finding.")
    assert ("more findings did not fit" in text) == (number > 1)


def test_the_person_is_told_of_a_test_that_is_still_red(repo, agent):
    repo.commit({**RED, **only("tests")})
    agent.prompt()
    repo.write({"shop/other.py": "x = 1\n"})
    reply = agent.stop(last_assistant_message="Done, all tests pass.")
    assert not reply.to_agent
    assert "test_last_page" in reply.to_person


def test_a_turn_before_the_first_commit_is_reviewed(repo, agent):
    repo.write(NOTES)
    agent.prompt()
    repo.write(TODO)
    assert agent.stop().to_agent


def test_a_turn_can_begin_in_a_merge_with_conflicts(repo, agent):
    repo.change(NOTES, {"notes.txt": "Theirs"}).git("checkout", "-q", "main")
    repo.commit({"notes.txt": "Ours"})
    with pytest.raises(AssertionError):
        repo.git("merge", "feature")
    assert (agent.prompt().json, agent.stop().json) == ({}, {})
    agent.prompt()
    repo.write(TODO)
    assert agent.stop().to_agent


def test_the_persons_edits_in_a_submodule_are_not_the_agents(repo, agent, tmp_path):
    Repo(tmp_path / "library").commit({"notes.txt": ""})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "../library")
    repo.commit(NOTES)
    repo.write({"library/notes.txt": "TODO"})
    agent.prompt()
    repo.write({"library/notes.txt": "TODO, soon"})
    assert agent.stop().to_person.startswith("Demur: NEEDS-HUMAN")


def test_the_agent_can_apply_the_proved_fix_that_it_is_sent(repo, agent, server, sandbox):
    agent.options = list(MODEL)
    server.on("Objections", objections(claim()), objections())
    edit = {"path": "shop/paging.py", "old": "    return total // size\n"}
    edit["new"] = "    return -(-total // size)\n"
    server.on("FixReply", {"edits": [edit], "test": ""})
    repo.commit({**SHOP, **only("tests")})
    agent.prompt()
    repo.commit(FLOORED)
    told = agent.stop().to_agent
    assert f"+{edit['new']}" in told
    command = told.split("apply the fix: review ")[1].split("\n")[0]
    assert repo.run(*command.split()).exit_code == 0
    assert agent.stop().to_person.startswith("Demur: NEEDS-HUMAN")
