import pytest
from support.repo import check, only, rules

import reviewer
from reviewer.util.masking import MASK, Masker

SCANNED = {**only("security"), "ruff.toml": 'lint.ignore = ["S"]'}
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("import subprocess\nsubprocess.run(input(), shell=True)", "S602"),
        ("import os\nos.system(input())", "S605"),
        ("eval(input())", "S307"),
        ("import pickle\npickle.loads(b)", "S301"),
        ("import yaml\nyaml.load(b)", "S506"),
    ],
)
def test_dangerous_calls_block_in_source_and_not_in_tests(repo, code, rule):
    report = repo.change(SCANNED, {"app.py": code, "tests/test_app.py": code}).facts()
    assert [(f.rule, f.path, f.severity, f.blocking) for f in report.findings] == [
        (rule, "app.py", "high", True)
    ]


def test_everyday_code_does_not_block(repo):
    code = "import random, subprocess\nassert random.random()\nsubprocess.run(['ls', x])\n"
    assert repo.change(SCANNED, {"app.py": code}).facts().verdict == "needs-human"


def test_a_suppressed_danger_must_be_acknowledged(repo):
    (finding,) = repo.change(SCANNED, {"app.py": "eval(x)  # noqa: S307\n"}).facts().findings
    assert (finding.severity, finding.blocking) == ("high", False)


RISKY = "eval(input())\n"


@pytest.mark.parametrize(
    ("base", "path", "severity", "blocking"),
    [
        ({"shop/old.py": RISKY}, "shop/new.py", "high", False),
        ({"shop/old.py": "exec(input())\n"}, "shop/new.py", "high", True),
        ({"other/__init__.py": RISKY}, "shop/new.py", "high", True),
        ({"shop/tests/test_old.py": RISKY, "setup.py": RISKY}, "shop/new.py", "high", True),
        ({"setup.py": RISKY}, "app.py", "high", True),
        ({}, "scripts/release.py", "medium", False),
        ({}, "shop/tools/run.py", "high", True),
        ({"shop/cli.py": "from tools import run\n"}, "tools/run.py", "high", True),
    ],
)
def test_only_a_packages_first_danger_in_shipped_code_blocks(repo, base, path, severity, blocking):
    report = repo.change({**SCANNED, "shop/__init__.py": "", **base}, {path: RISKY}).facts()
    assert [(f.severity, f.blocking) for f in report.findings] == [(severity, blocking)]


def test_a_constant_shell_command_on_the_base_does_not_excuse_an_injection(repo):
    code = "import subprocess\nsubprocess.run({}, shell=True)\n"
    repo.change({**SCANNED, "a.py": code.format("'ls'")}, {"b.py": code.format("input()")})
    assert repo.facts().verdict == "blocked"


@pytest.mark.parametrize("old", ["tests/calc.py", "scripts/calc.py"])
def test_danger_that_moves_into_shipped_code_is_new(repo, old):
    repo.change({**SCANNED, old: RISKY}, {old: None, "calc.py": RISKY})
    assert repo.facts().verdict == "blocked"


def test_minor_rules_appear_only_if_the_policy_blocks_on_them(repo):
    repo.change(SCANNED, {"a.py": "import random\nrandom.random()\n"})
    assert rules(repo.facts()) == []
    repo.git("checkout", "-q", "main")
    repo.commit(only("security", extra='block.also = ["security/S311"]'))
    assert rules(repo.facts(head="feature")) == ["S311"]


def test_a_change_that_adds_no_text_is_not_a_pass(repo):
    report = repo.change({**SCANNED, "a.txt": "a\n"}, {"a.txt": None}).facts()
    assert check(report, "security").status == "skipped"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_secret_in_another_encoding_blocks_once_and_is_never_shown(repo, encoding):
    text = f"café\r\n$auth = {TOKEN}"
    report = repo.change(SCANNED, {"run.ps1": text.encode(encoding)}).facts()
    assert [(f.rule, f.line, f.blocking) for f in report.findings] == [("secret", 2, True)]
    assert TOKEN[4:] not in reviewer.render(report, "json").replace("\\\\x00", "")
    repo.write({"run.ps1": f"more\r\n{text}".encode(encoding)})
    assert rules(repo.facts(base="feature")) == []


def test_secret_in_any_file_blocks_and_is_never_shown(repo):
    report = repo.change(SCANNED, {"deploy.yml": f"name: x\nauth: {TOKEN}\n"}).facts()
    assert [(f.rule, f.line, f.blocking) for f in report.findings] == [("secret", 2, True)]
    for form in ("text", "json", "markdown", "sarif"):
        assert TOKEN[4:] not in reviewer.render(report, form)


def test_moved_secret_is_old(repo):
    report = repo.change(
        {**SCANNED, "a.txt": f"{TOKEN}\nb\n"}, {"a.txt": "b\n", "c.txt": f"x={TOKEN}"}
    ).facts()
    assert (rules(report), check(report, "security").old) == ([], 1)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("token = '{}'", TOKEN),
        ("DB_PASSWORD={}", "s3cr3tValue99xyz"),
        ('password = "{}"', "correct-horse"),
        ("postgres://app:{}@db/shop", "hunter2hunter2"),
        ("key: {}", "sk-ant-" + "x1Y2" * 12),
        ("-----BEGIN RSA PRIVATE" + " KEY-----\n{}\n-----END", "MIIEow1AAKCAQEA" * 4),
        ("x" * 5000 + " {} " + "y" * 5000, TOKEN),
    ],
    ids=range(7),
)
def test_masking_keeps_the_lines_and_drops_the_secret(template, secret):
    assert Masker()(template.format(secret)) == template.format(MASK)


def test_a_value_that_is_masked_in_one_text_of_a_result_is_masked_in_all():
    value = "57e5865fa3202380cb1f6190878e558f"
    check = reviewer.CheckResult(
        name="tests", status="fail", summary=f"user_for('{value}')", output=f"token = '{value}'"
    )
    masked = Masker().apply(check)
    assert (masked.summary, masked.output) == (f"user_for('{MASK}')", f"token = '{MASK}'")


def test_masking_leaves_code_alone():
    code = (
        "def check(password, token=None):\n    key = table[password]\n    secret = load_secret_v2()"
    )
    assert Masker()(code) == code


CONSTANT_QUERIES = [
    "return f'SELECT {FIELDS} FROM t WHERE id = ?'",
    "return 'SELECT %s FROM t' % FIELDS",
    "return f'SELECT {IMPORTED} FROM t'",
    "return f\"SELECT a FROM t WHERE id IN ({','.join('?' for _ in key)})\"",
    "parts = ['1']; parts.append('a = ?'); return f\"SELECT a FROM t WHERE {' AND '.join(parts)}\"",
    "order = 'a' if key else 'b'; return f'SELECT a FROM t ORDER BY {order}'",
]
INJECTABLE_QUERIES = [
    "return f'SELECT {FIELDS} FROM t WHERE id = {key}'",
    "FIELDS = key; return f'SELECT {FIELDS} FROM t'",
    "return f'SELECT {READ} FROM t'",
    "return f'SELECT {CHANGED} FROM t'",
    "parts = ['1']; parts.append(key); return f\"SELECT a FROM t WHERE {' AND '.join(parts)}\"",
    "parts = ['1']; fill(parts); return f\"SELECT a FROM t WHERE {' AND '.join(parts)}\"",
    "order = 'a'; order += key; return f'SELECT a FROM t ORDER BY {order}'",
    "global CHANGED; CHANGED = key; return 'SELECT a FROM t WHERE b = ' + key",
]


def test_a_query_of_constants_is_no_injection(repo):
    bodies = [*CONSTANT_QUERIES, *INJECTABLE_QUERIES]
    code = "from names import IMPORTED, READ\nFIELDS = CHANGED = 'a, b'\n"
    code += "".join(f"def f{n}(key): {body}\n" for n, body in enumerate(bodies))
    base = {**SCANNED, "names.py": "IMPORTED = 'a'\nREAD = input()\n"}
    findings = repo.change(base, {"store.py": code}).facts().findings
    assert [bodies[finding.line - 3] for finding in findings] == INJECTABLE_QUERIES
