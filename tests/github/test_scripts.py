"""The Action's shell scripts, with the programs that they call replaced by recorders."""

import os
import re
import shutil
import subprocess

import pytest
from github.actions import ROOT


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


class Shell:
    """Its PATH holds only what a test puts there, so nothing on this machine is changed."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "bin").mkdir()
        (folder / "calls").touch()
        for name in ("mktemp", "od", "tr"):
            (folder / "bin" / name).symlink_to(shutil.which(name))

    def recorder(self, name, then=""):
        file = self.folder / "bin" / name
        file.write_text(f'#!/bin/sh\necho "{name} $*" >>"{self.folder}/calls"\n{then}\n')
        file.chmod(0o755)
        return str(file)

    def run(self, script, **variables):
        usual = {"PATH": f"{self.folder}/bin", "GITHUB_OUTPUT": f"{self.folder}/output"}
        command = [shutil.which("bash"), ROOT / "action" / script]
        return subprocess.run(
            command, cwd=self.folder, env=usual | variables, capture_output=True, text=True
        )

    def review(self, **variables):
        empty = ("PYTHON", "ONLY", "SHARD", "MODEL", "ANTHROPIC_KEY", "OPENAI_KEY", "PROOFS")
        usual = {"GITHUB_EVENT_NAME": "pull_request", "BASE": "b", "HEAD": "h", "WORK": "w"}
        shows = 'echo "keys: $GITHUB_TOKEN$OPENAI_KEY/$OPENAI_API_KEY"; echo ::error::x; exit 1'
        usual["REVIEW"] = self.recorder("review", shows)
        return self.run("review.sh", **dict.fromkeys(empty, "") | usual | variables)

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


def test_demur_is_installed_from_the_action_into_an_environment_of_its_own(shell):
    temp = shell.folder / "temp"
    temp.mkdir()
    inner = shell.recorder("inner")
    tools = f"PATH={os.defpath}; mkdir -p demur/bin; cp {inner} demur/bin/python"
    python = shell.recorder("python", tools)
    places = {"RUNNER_TEMP": str(temp), "GITHUB_ACTION_PATH": "/the/action"}
    assert shell.run("install.sh", STAGE="all", PYTHON=python, **places).returncode == 0
    made, installed = shell.calls
    assert made == "python -I -m venv demur"
    assert re.fullmatch("inner -I -m pip install( --[a-z-]+)* /the/action", installed)
    assert f"review={temp}/demur/bin/review\n" in (shell.folder / "output").read_text()


def test_an_unknown_stage_is_refused(shell):
    done = shell.run("install.sh", STAGE="approve", PYTHON=shell.recorder("python"))
    assert (done.returncode, "must be all, facts" in done.stdout) == (2, True)


def test_a_hosted_runner_gets_a_working_bubblewrap(shell):
    bwrap = shell.recorder("later", f"test -e {shell.folder}/allowed")
    install = f"PATH={os.defpath} cp {bwrap} {shell.folder}/bin/bwrap"
    shell.recorder("sudo", f'case "$*" in *bubblewrap) {install};; *userns=0) : >allowed;; esac')
    done = shell.run("sandbox.sh", RUNNER_ENVIRONMENT="github-hosted")
    assert (done.returncode, done.stdout) == (0, "")
    assert (shell.folder / "allowed").exists()


def test_a_self_hosted_runner_is_left_as_it_is_with_a_warning(shell):
    shell.recorder("sudo")
    done = shell.run("sandbox.sh", RUNNER_ENVIRONMENT="self-hosted")
    assert (done.returncode, shell.calls) == (0, [])
    assert done.stdout.startswith("::warning title=Demur::bubblewrap does not work")


@pytest.mark.parametrize("stage", ["all", "facts"])
def test_the_checks_never_run_on_workflow_run(shell, stage):
    done = shell.review(STAGE=stage, GITHUB_EVENT_NAME="workflow_run")
    assert (done.returncode, shell.calls) == (2, [])


@pytest.mark.parametrize(("stage", "seen"), [("facts", "/"), ("all", "/key")])
def test_the_review_gets_no_token_and_stage_one_no_key(shell, stage, seen):
    keys = {"GITHUB_TOKEN": "token", "OPENAI_KEY": "key", "OPENAI_API_KEY": "of the job"}
    assert f"keys: {seen}\n" in shell.review(STAGE=stage, **keys).stdout


def test_the_reviews_log_cannot_command_the_runner(shell):
    done = shell.review(STAGE="all")
    assert done.returncode == 0
    assert re.fullmatch(r"::stop-commands::(\w{32})\n.*::error::x\n+::\1::\n", done.stdout, re.S)


def test_inputs_are_words_and_not_shell(shell):
    shell.review(STAGE="all", MODEL="openai:a,\n$(review) *", PROOFS="true")
    (call,) = shell.calls
    assert "--model openai:a --model $(review) --model * --description" in call
    assert "--no-proofs" not in call
