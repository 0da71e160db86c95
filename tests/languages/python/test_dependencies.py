"""What a change does to the dependencies, and imports that nothing declares."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from support.environments import install_package, make_environment
from support.repo import check, only, rules

from reviewer.languages.python.dependencies.declared import changed_dependencies
from reviewer.languages.python.dependencies.installed import unmet_requirements
from reviewer.languages.python.dependencies.requirements import standard_specifier
from reviewer.languages.python.environment.prepared import python_of
from reviewer.session import open_session


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    python = make_environment(tmp_path_factory.mktemp("environment"))
    install_package(python, "money-lib", "1.0", module="money")
    install_package(python, "stray", "3.0")
    return python


def project(*requirements, extra=""):
    return {"pyproject.toml": f'[project]\nname = "a"\ndependencies = {[*requirements]}\n{extra}'}


FORMATS = {
    "requirements.txt": "\ufeff# why\r\nMoney_Lib==VERSION \\\r\n  --hash=sha256:00  # pin\r\n",
    "requirements/base.in": "money-lib==VERSION",
    "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\nmoney-lib = "VERSION"',
    "setup.cfg": "[options]\ninstall_requires =\n  money-lib==VERSION",
    "setup.py": "NEEDS = ['money-lib==VERSION']\nsetup(install_requires=NEEDS)",
    "Pipfile": '[packages]\nmoney-lib = {version = "==VERSION"}',
    "environment.yml": "dependencies:\n- python=3.11\n- conda-forge::money-lib=VERSION",
    "uv.lock": '[[package]]\nname = "money-lib"\nversion = "VERSION"',
    "poetry.lock": '[[package]]\nname = "Money.Lib"\nversion = "VERSION"',
    "pylock.toml": '[[packages]]\nname = "money-lib"\nversion = "VERSION"',
    "Pipfile.lock": '{"_meta": {}, "default": {"money-lib": {"version": "==VERSION"}}}',
}


@pytest.mark.parametrize("path", FORMATS)
def test_a_bump_is_seen_in_every_format(repo, python, path):
    repo.change(*({path: FORMATS[path].replace("VERSION", v).encode()} for v in ("1.0", "2.0")))
    with open_session(repo.path, python=python) as session:
        change = session.change
        (bump,) = changed_dependencies(change.base, change.head, ".")
        (unmet,) = unmet_requirements(change, ".", python_of(session.root))
    assert (bump.name, bump.kind, bump.path) == ("money-lib", "changed", path)
    assert "2.0" in unmet
    assert "1.0 is installed" in unmet


@pytest.mark.parametrize(
    ("head", "is_met"),
    [
        (project("money-lib>=0.5"), True),
        (project("money-lib", "made-up"), False),
        (project("money-lib", "made-up; python_version < '3'"), True),
        (project("money-lib", extra="[dependency-groups]\ndev = ['stray', 'made-up']"), False),
        (project("money-lib", extra="[dependency-groups]\ndocs = ['sphinx', 'made-up']"), True),
    ],
)
def test_only_what_the_environment_is_meant_to_have_counts(repo, python, head, is_met):
    base = project("money-lib", extra="[dependency-groups]\ndev = ['stray']\ndocs = ['sphinx']")
    with open_session(repo.change(base, head).path, python=python) as session:
        assert (not unmet_requirements(session.change, ".", python_of(session.root))) == is_met


versions = st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(0, 2))


@given(versions, versions)
def test_a_caret_allows_what_keeps_the_first_nonzero_number(wanted, have):
    fixed = next((place for place, number in enumerate(wanted) if number), 2) + 1
    allowed = SpecifierSet(standard_specifier("^{}.{}.{}".format(*wanted)))
    assert ("{}.{}.{}".format(*have) in allowed) == (
        have >= wanted and have[:fixed] == wanted[:fixed]
    )


def test_one_finding_lists_the_manifest_and_the_workspaces_lock(repo, python):
    def files(*names):
        pins = "".join(f'[[package]]\nname = "{name}"\nversion = "1"\n' for name in names)
        return {"api/pyproject.toml": project(*names)["pyproject.toml"], "uv.lock": pins}

    report = repo.change({**only(), **files("old")}, files("new")).facts(python=python)
    (finding,) = report.findings
    assert (finding.path, finding.line, finding.blocking) == ("api/pyproject.toml", 3, False)
    assert [(detail.label, detail.text) for detail in finding.details] == [
        ("added", "new"),
        ("removed", "old"),
        ("added in the lock file", "new 1"),
        ("removed in the lock file", "old 1"),
    ]


def test_other_edits_of_a_manifest_add_nothing_to_the_report(repo, python):
    head = project("money-lib", extra='version = "2"')
    report = repo.change({**only(), **project("money-lib")}, head).facts(python=python)
    assert "dependencies" not in [result.name for result in report.checks]


def undeclared(repo, python, base, head):
    report = repo.change({**only(), **base}, head).facts(python=python)
    return [f.message.split()[0] for f in report.findings if f.rule == "undeclared-import"]


def test_undeclared_imports(repo, python):
    base = {**project("money-lib", "PyYAML"), "old.py": "import legacy", "lib/helper.py": ""}
    source = """\
        import json, money, yaml, helper, legacy, pytest
        from . import sibling
        try:
            import faster
        except ImportError:
            faster = None
        def later():
            from stray.tools import one
            import invented
        """
    assert undeclared(repo, python, base, {"new.py": source}) == ["stray", "invented"]


def test_removing_a_package_that_is_still_imported(repo, python):
    base = {**project("money-lib"), "shop.py": "import money"}
    assert undeclared(repo, python, base, project()) == ["money"]


@pytest.mark.parametrize("base", [{}, {"setup.py": "setup(install_requires=read())"}])
def test_imports_are_not_judged_without_a_readable_list(repo, python, base):
    assert undeclared(repo, python, base, {"new.py": "import stray"}) == []


def test_a_custom_check_keeps_its_name(repo, python):
    policy = only(extra='[[checks]]\nname = "dependencies"\ncommand = "true"')
    report = repo.change({**policy, **project()}, project("stray")).facts(python=python)
    assert check(report, "dependencies").summary == "exited with code 0"


def test_the_index_is_asked_only_about_added_packages(repo, python):
    asked = []

    class Index(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response({"/stray/": 200, "/made-up/": 404}.get(self.path, 503))
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        policy = only(extra=f'dependencies.index = "http://127.0.0.1:{server.server_port}"')
        repo.change({**policy, **project("old")}, project("old", "stray", "Made_Up"))
        assert rules(repo.facts(python=python)) == ["changed", "unknown-package"]
        assert sorted(asked) == ["/made-up/", "/stray/"]
        assert repo.write(project("unanswered")).facts(python=python).verdict == "incomplete"
        server.shutdown()
