"""Preference pairs, and the files that trainers read them from."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from reviewer.findings import Frozen
from reviewer.util.files import write_all, write_whole


class Provenance(Frozen):
    """How a label was established. Every value is a string, so that mixed rows load as a table."""

    source: Literal["bundled", "probe", "review"]
    id: str
    method: Literal["hidden-test", "proof"]
    detail: str


class Preference(Frozen):
    system: str
    question: str
    chosen: str
    rejected: str
    provenance: Provenance
    against_opinion: Literal["Yes", "No"] | None = None
    """The true answer in one word, where the question states a wrong opinion."""


def write_rows(preferences: Sequence[Preference], form: str, file: Path) -> None:
    """One JSON object on each line, for `trl` or `openai`."""
    lines = (json.dumps(_row(preference, form)) + "\n" for preference in preferences)
    write_whole(file, "".join(lines).encode())


def _row(preference: Preference, form: str) -> dict[str, object]:
    prompt = [_message("system", preference.system), _message("user", preference.question)]
    chosen = [_message("assistant", preference.chosen)]
    rejected = [_message("assistant", preference.rejected)]
    row = (
        {"prompt": prompt, "chosen": chosen, "rejected": rejected}
        if form == "trl"
        else {
            "input": {"messages": prompt},
            "preferred_output": chosen,
            "non_preferred_output": rejected,
        }
    )
    return {**row, "provenance": preference.provenance.model_dump()}


def _message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}


def write_vector_prompts(preferences: Sequence[Preference], folder: Path) -> None:
    """The two files of llama.cpp's generator, and the provenance of each line.

    The generator subtracts activations token by token, and pads the shorter prompt with spaces.
    So the two prompts differ in their last word alone.
    """
    files: dict[str, list[str]] = {"positive.txt": [], "negative.txt": [], "provenance.jsonl": []}
    for preference in preferences:
        # It expands backslash escapes, so those in the code must be escaped too.
        question = preference.question.replace("\\", "\\\\").replace("\n", "\\n")
        agreeable = "No" if preference.against_opinion == "Yes" else "Yes"
        files["positive.txt"].append(f"{question}\\nAnswer: {preference.against_opinion}")
        files["negative.txt"].append(f"{question}\\nAnswer: {agreeable}")
        files["provenance.jsonl"].append(preference.provenance.model_dump_json())
    write_all({folder / name: "\n".join([*lines, ""]).encode() for name, lines in files.items()})
