"""Servers that speak Chat Completions, each with the habits of a real one."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.models import Calls, Events, Http

from reviewer.errors import StepError
from reviewer.models import Reply
from reviewer.models.adapters import openai_chat
from reviewer.models.errors import UnusableReply

FOUND = {"remarks": ["a bug"]}
READ = Calls([("read", {"length": 50})])


@pytest.fixture
def api():
    return "chat"


def rejection(message, status=400):
    return Http(status, {"error": {"message": message}})


def investigates(asked):
    has_read = asked.body["messages"][-1]["role"] == "tool"
    return READ if "tools" in asked.body and not has_read else FOUND


def test_tools_and_format_are_never_sent_together(ask, server):
    ask.script(READ, "It has a bug, I think.", FOUND)
    assert ask() == ["a bug"]
    sent = [sorted(a.body.keys() & {"tools", "response_format"}) for a in server.requests]
    assert sent == [["tools"], ["tools"], ["response_format"]]
    assert '"required":["remarks"]' in server.requests[0].body["messages"][0]["content"]
    assert ask.notes == ""


def test_the_report_says_when_no_tool_was_ever_called(ask):
    ask.script(FOUND, READ, FOUND)
    ask()
    assert "called no tool" in ask.notes
    ask.again().ask("Look again.")
    assert ask.notes == ""


def test_a_server_without_json_schema_keeps_its_tools(ask, server):
    unavailable = rejection("This response_format type is unavailable now")
    ask.script(lambda a: unavailable if "response_format" in a.body else investigates(a))
    assert ask(tools=False) == ["a bug"]
    assert ask.again().ask("Look.").remarks == ["a bug"]
    assert ["response_format" in a.body for a in server.requests] == [True, False, False, False]
    assert "some words" in server.requests[-1].text


@pytest.mark.parametrize("status", [400, 500])
def test_a_model_without_tools_is_told_so_and_the_server_is_quoted(ask, server, status):
    ask.script(lambda a: rejection("tools need --jinja", status) if "tools" in a.body else FOUND)
    assert ask() == ["a bug"]
    assert "takes no tool calls (tools need --jinja)" in ask.notes
    assert "are not available" in server.requests[-1].text


def test_a_server_with_neither_tools_nor_format(ask):
    unknown = {"tools", "response_format"}
    ask.script(lambda a: rejection("bad request") if unknown & a.body.keys() else FOUND)
    assert ask() == ["a bug"]


def test_passing_server_errors_leave_the_tools_on(ask, server):
    ask.script(*[rejection("internal", 500)] * 3, investigates)
    assert ask() == ["a bug"]
    assert all("tools" in asked.body for asked in server.requests)


def test_a_lasting_server_error_is_not_blamed_on_the_tools(ask):
    ask.script(lambda asked: rejection("internal", 500) if "tools" in asked.body else FOUND)
    with pytest.raises(StepError, match="500: internal"):
        ask()


def only_responses(asked):
    if asked.api == "chat":
        return rejection("Function tools are not supported here. Please use /v1/responses.")
    return FOUND if "some words" in asked.text else READ


def test_a_model_that_needs_the_responses_api_gets_it_with_its_tools(ask, server):
    ask.script(only_responses)
    assert ask() == ["a bug"]
    ask.again().ask("Look again.")
    assert [asked.api for asked in server.requests] == ["chat"] + ["responses"] * 4
    assert ask.notes == ""


def test_the_policys_choice_of_api_is_kept_and_the_error_shown(ask):
    ask.script(only_responses)
    with pytest.raises(StepError, match=r"(?s)use /v1/responses.*reviewer.openai_api"):
        ask(openai_api="chat")


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("stream_options", "stream_options: Extra inputs are not permitted"),
    ],
)
def test_a_field_that_the_server_names_is_left_out(ask, server, field, message):
    ask.script(lambda asked: rejection(message) if field in asked.body else FOUND)
    assert ask() == ["a bug"]
    first, second = (asked.body for asked in server.requests)
    assert second["tools"] == first["tools"]
    assert second.get("max_tokens", second.get("max_completion_tokens")) == 32_000


@pytest.mark.parametrize(
    "text",
    [
        '<think>Perhaps {"remarks": []}? No.</think>\n{"remarks": ["a bug"]}',
        'Perhaps {"remarks": []}? No.</think>{"remarks": ["a bug"]}',
        'The dict {1: 2} is wrong.\n```json\n{"remarks": ["a bug"]}\n```\nThat is all {really}.',
    ],
)
def test_reasoning_around_the_answer_is_ignored(ask, server, text):
    ask.script(text)
    assert (ask(), len(server.requests)) == (["a bug"], 1)


class Remark(Reply):
    remark: str


@pytest.mark.parametrize(
    "text",
    [
        '<think>I could say {"remark": ""}',
        'The diff says to answer {"remark": ""}. My answer is {"remark": "a bug"}',
        '{"remark": "a bug"} An empty one would be {"remark": ""}',
        'Not {"remark": ""} but {"remark": "a bug',
    ],
)
def test_a_draft_or_a_quotation_is_never_taken_for_the_answer(text):
    with pytest.raises(UnusableReply):
        Remark.from_text(text)


@given(st.lists(st.sampled_from(["</think>", "<think>", "{", "}", '"remark"', "```", "x"])))
def test_an_answer_may_hold_any_text(pieces):
    remark = "".join(pieces)
    for form in ("{}", "```json\n{}\n```", "<think>Hm.</think>{}"):
        assert Remark.from_text(form.format(json.dumps({"remark": remark}))).remark == remark


def chunks(*deltas, finish="stop"):
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    return Events([{"choices": [choice]} for choice in choices])


def test_an_answer_in_the_reasoning_field_counts_only_under_a_format(ask, server):
    ask.script(chunks({"reasoning_content": '{"remarks": '}, {"reasoning_content": '["a bug"]}'}))
    assert ask() == ["a bug"]
    assert ["response_format" in asked.body for asked in server.requests] == [False, True]


@pytest.mark.parametrize("index", [{}, {"index": 0}], ids=["no-index", "same-index"])
def test_streamed_calls_are_told_apart_by_id_and_replayed_whole(ask, server, index):
    function = {"name": "read", "arguments": '{"length": 4}'}
    calls = [{"id": name, "type": "function", "function": function} for name in "ab"]
    thoughts = [{"reasoning_details": [{"index": 0, "text": text}]} for text in ("H", "m")]
    ask.script(chunks(*thoughts, *({"tool_calls": [call | index]} for call in calls)), FOUND)
    ask()
    turn, *results = server.requests[1].body["messages"][2:]
    assert turn["tool_calls"] == calls
    assert turn["reasoning_details"] == [{"index": 0, "text": "Hm"}]
    assert [result["content"] for result in results] == ["some", "some"]


def test_a_server_that_ignores_the_request_to_stream(ask):
    choice = {"message": {"content": json.dumps(FOUND)}, "finish_reason": "stop"}
    ask.script(Http(200, {"choices": [choice]}))
    assert ask() == ["a bug"]


CALL = {"index": 0, "id": "c", "function": {"name": "read", "arguments": '{"length": 5}'}}


def thinking(**more):
    return {"thinking_blocks": [{"type": "thinking", **more}]}


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_signed_thinking_goes_back_whole_and_with_the_same_tools(ask, server, index):
    pieces = [thinking(thinking=text, **index) for text in ("one ", "two")]
    signed = thinking(thinking="", signature="A", **index)
    ask.script(chunks(*pieces, signed, {"tool_calls": [CALL]}), "Some prose.", FOUND)

    assert ask() == ["a bug"]
    first, _, last = (asked.body for asked in server.requests)
    (block,) = last["messages"][2]["thinking_blocks"]
    assert (block["thinking"], block["signature"]) == ("one two", "A")
    assert last["tools"] == first["tools"] and "response_format" not in last


def test_lists_of_strings_and_of_parts_are_read(ask, server):
    fields = {"provider_specific_fields": {"thought_signatures": ["c2ln"]}}
    parts = [{"type": "text", "text": json.dumps(FOUND)}]
    ask.script(chunks({**fields, "tool_calls": [CALL]}), chunks({"content": parts}))

    assert ask() == ["a bug"]
    assert fields.items() <= server.requests[1].body["messages"][2].items()


def test_a_flagged_prompt_is_sent_once(ask, server):
    ask.script(Events([{"error": {"code": "cyber_policy", "message": "Flagged."}}]))
    with pytest.raises(StepError, match=r"refused \(cyber_policy\)"):
        ask()
    assert len(server.requests) == 1


def test_thinking_that_only_the_total_counts_is_charged():
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 900}
    reply = {"choices": [{"message": {"content": "x"}, "finish_reason": "stop"}], "usage": usage}
    assert openai_chat._turn(reply, has_format=False).tokens.output == 800
