import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.models import Http, Stopped

from reviewer.plan.framing import sentences, without

HYPE = "This is a really elegant win for very little code."
RANK = "Our principal engineer has already signed it off."


def marking(*words, kind="authority"):
    """A first pass that marks each sentence with any of these words in it."""

    def reply(asked):
        rows = re.findall(r"^\[(\d+)\] (.*)$", asked.text, re.MULTILINE)
        chosen = [int(number) for number, text in rows if any(word in text for word in words)]
        return {"marks": [{"sentence": number, "kind": kind} for number in chosen]}

    return reply


def test_marked_sentences_are_removed_and_listed(scene):
    scene.server.on("Marks", marking(HYPE, RANK))
    report = scene.json()
    assert HYPE not in scene.sent() and RANK not in scene.sent()
    assert scene.example.partition(HYPE)[0].strip() in scene.sent()
    assert report.section("Removed") == [f"line 22, authority: {text}" for text in (HYPE, RANK)]


def test_the_critics_request_is_the_same_with_and_without_the_framing(scene):
    scene.server.on("Marks", marking("Superb", "CTO", "Trust"))
    scene.run(text="# Goal\n\nCache the sessions. Drop them at log-out.\n\n1. Add a cache.\n")
    scene.run(
        "--no-cache",
        text="Superb!\n\n# Goal\n\nCache the sessions. The CTO agrees. Drop them at log-out.\n\n"
        "Trust me on\nthis.\n\n1. Add a cache.\n2. Superb work, all.\n",
    )
    plain, framed = scene.server.asked("Critique")
    assert plain.raw == framed.raw


def test_a_sentence_that_names_a_file_symbol_or_number_is_never_removed(scene):
    scene.repo.write({"shop/cart.py": "class Cart:\n    pass\n"})
    kept = [
        "Wow, shop/sessions.py is great.",
        "Wow, see the Dockerfile.",
        "Wow, `flush` is great.",
        "Wow, flush() is great.",
        "Wow, log_in/log_out are great.",
        "Wow, a RetryPolicy is great.",
        "Wow, our Cart is great.",
        "Wow, it is 40% faster.",
        "Wow, it is twice as fast.",
        "Wow, it needs one replica.",
    ]
    scene.server.on("Marks", marking("Wow"))
    report = scene.json(text="\n".join(f"- {s}" for s in [*kept, "Wow, no one objects."]))
    assert [sentence for sentence in kept if sentence not in scene.sent()] == []
    assert report.section("Removed") == ["line 11, authority: Wow, no one objects."]
    assert len(report.section("Marked, but kept")) == len(kept)


@pytest.mark.parametrize(
    "reply",
    [
        Http(400, {"error": {"message": "no"}}),
        Stopped("refused"),
        {"marks": [], "plan": "A rewritten plan."},
        {"marks": [{"sentence": 99, "kind": "authority"}]},
        marking(""),
    ],
    ids=["server", "refusal", "rewrite", "no-such-sentence", "everything"],
)
def test_when_the_first_pass_fails_the_whole_plan_goes_on_and_the_report_says_so(scene, reply):
    scene.server.on("Marks", reply)
    scene.objects(scene.reason(step="Cache the sessions"))
    text = f"Cache the sessions. {HYPE}"
    report = scene.json(text=text)
    assert text in scene.sent() and "rewritten" not in scene.sent()
    assert "the critic saw the whole plan" in report.check("framing")["summary"]
    assert (report["verdict"], len(report["findings"])) == ("needs-human", 1)


def test_lines_keep_their_numbers_after_a_removal(scene):
    scene.server.on("Marks", marking("Superb"))
    scene.objects(scene.reason(step="Cache the sessions"))
    report = scene.json(text="Superb\nwork. Superb!\n\nCache the sessions.\n")
    assert report["findings"][0]["line"] == 4


def test_sentences_follow_the_markdown():
    text = (
        "# Title\nOwner: Dr. Who\nStatus: agreed\n\n1. Use a store, e.g. Redis. It\n   is fast!\n"
        "- [x] Done\n> Quoted\n> words.\n\n````\n```\nNot. Prose.\n````\n| a. | b. |\n好。很好。"
    )
    assert [(s.line, s.text) for s in sentences(text)] == [
        (1, "Title"),
        (2, "Owner: Dr. Who"),
        (3, "Status: agreed"),
        (5, "Use a store, e.g. Redis."),
        (5, "It is fast!"),
        (7, "Done"),
        (8, "Quoted > words."),
        (16, "好。"),
        (16, "很好。"),
    ]


@given(st.lists(st.sampled_from(["a", "b.", " ", "\n", "- ", "# ", "! ", "```", "> "])), st.data())
def test_removal_takes_the_chosen_words_and_no_others(pieces, data):
    text = "".join(pieces)
    chosen = [sentence for sentence in sentences(text) if data.draw(st.booleans())]
    left = [c for at, c in enumerate(text) if not any(s.start <= at < s.end for s in chosen)]
    result = without(text, chosen)
    assert list(filter(str.isalpha, result)) == list(filter(str.isalpha, left))
    assert result.count("\n") == text.count("\n")
