"""Migrations that were rewritten, forked or forgotten."""

import pytest
from support.repo import check, only, rules


def django(name, parent=None, operations="", extra=""):
    parents = [("shop", parent)] if parent else []
    text = f"""\
        from django.db import migrations, models
        class Migration(migrations.Migration):
            dependencies = {parents}
            operations = [{operations}]
            {extra}
        """
    return {f"shop/migrations/{name}.py": text}


def alembic(name, parent=None, operations="", extra=""):
    text = f"revision = {name!r}\ndown_revision = {parent!r}\n{extra}\nSTEPS = [{operations}]\n"
    return {f"db/versions/{name}.py": text}


either_tool = pytest.mark.parametrize("migration", [django, alembic])


def found(repo, base, head):
    return rules(repo.change({**only(), **base}, head).facts(), "migrations")


@either_tool
def test_edited(repo, migration):
    assert found(repo, migration("a"), migration("a", operations="1")) == ["migration-edited"]


@either_tool
def test_deleted(repo, migration):
    base = migration("a") | migration("b", "a")
    assert found(repo, base, dict.fromkeys(base)) == ["migration-deleted"]


@either_tool
def test_reformatting_and_a_new_migration_are_fine(repo, migration):
    head = migration("a", operations="'x',", extra="# why") | migration("b", "a")
    assert found(repo, migration("a", operations='u"x"'), head) == []


@either_tool
def test_second_head(repo, migration):
    assert found(repo, migration("a") | migration("b", "a"), migration("c", "a")) == ["second-head"]


@either_tool
def test_second_head_that_only_the_merge_will_have(repo, migration):
    repo.change({**only(), **migration("a")}, migration("ours", "a")).git("checkout", "-q", "main")
    repo.commit(migration("theirs", "a"))
    (finding,) = repo.facts(head="feature").findings
    assert "2 heads once merged" in finding.message


def test_squashing_and_labelled_branches_are_no_second_head(repo):
    base = django("a") | django("b", "a") | django("c", "b") | alembic("a")
    squashed = django("ab", extra="replaces = [('shop', 'a'), ('shop', 'b')]")
    assert found(repo, base, squashed | alembic("x", extra="branch_labels = ('x',)")) == []


MODELS = """\
from django.db import models
class Item(models.Model):
    id = models.AutoField(primary_key=True)
"""
FIELDS = "[('id', models.AutoField(primary_key=True, serialize=False))]"
SITE = {
    "manage.py": """\
        import os
        from django.core.management import execute_from_command_line
        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        execute_from_command_line()
        """,
    "settings.py": "INSTALLED_APPS = ['shop']",
    "shop/migrations/__init__.py": "",
    "shop/models.py": MODELS,
    **django("0001_initial", operations=f"migrations.CreateModel('Item', {FIELDS})"),
}


@pytest.mark.parametrize("default", ["default=0", ""])
def test_django_model_without_a_migration(repo, default):
    head = {"shop/models.py": f"{MODELS}    stock = models.IntegerField({default})\n"}
    (finding,) = repo.change({**only(), **SITE}, head).facts().findings
    assert (finding.rule, finding.path, finding.line) == ("missing-migration", "shop/models.py", 4)
    assert "stock" in finding.message


def test_a_migration_that_the_base_lacks_too_is_not_the_changes(repo):
    base = {**SITE, "shop/models.py": f"{MODELS}    stock = models.IntegerField(default=0)\n"}
    assert found(repo, base, {"shop/views.py": "N = 1"}) == []


def test_a_failing_system_check_does_not_hide_a_missing_migration(repo):
    check = (
        "from django.core import checks\nchecks.register(lambda **_: [checks.Error('No host')])\n"
    )
    head = {"shop/models.py": f"{MODELS}    stock = models.IntegerField(default=0)\n"}
    assert found(repo, {**SITE, "shop/__init__.py": check}, head) == ["missing-migration"]


def test_a_command_that_cannot_tell_does_not_pass(repo):
    base = {**only(), **SITE, "settings.py": "raise KeyError('SECRET')"}
    result = check(repo.change(base, {"shop/views.py": "N = 1"}).facts(), "migrations")
    assert result.status == "error"
    assert "SECRET" in result.summary


def test_alembic_model_without_a_migration(repo):
    def models(columns):
        table = f"Table('item', metadata, Column('id', Integer), {columns})"
        return {"models.py": f"from sqlalchemy import *\nmetadata = MetaData()\n{table}\n"}

    environment = """\
        from alembic import context
        from models import metadata
        context.configure(url="sqlite://", target_metadata=metadata)
        context.run_migrations()
        """
    base = {
        **only(),
        **models(""),
        **alembic("a"),
        "db/env.py": environment,
        "db/script.py.mako": "",
    }
    (finding,) = repo.change(base, models("Column('stock', Integer)")).facts().findings
    assert finding.message.endswith("column item.stock: added")
    assert not repo.write(alembic("b", "a", "'item', 'stock'")).facts().findings


@pytest.mark.parametrize(("parent", "expected"), [("b", []), ("a", ["second-head"])])
def test_one_history_may_pass_through_several_folders(repo, parent, expected):
    other = {"db/users/b.py": "revision = 'b'\ndown_revision = 'a'\n"}
    assert found(repo, alembic("a") | other, alembic("c", parent)) == expected


DECLARED = "class Shop(Base):\n    __tablename__ = 'shop'\n    note = Column(Text)\n"
DROP = "op.drop_column('shop', 'note')"


@pytest.mark.parametrize(
    ("model", "steps", "is_found"),
    [
        (DECLARED, DROP, True),
        (DECLARED, "op.drop_table('shop')", True),
        (DECLARED, "with op.batch_alter_table('shop') as b: b.drop_column('note')", True),
        ("class Shop(db.Model):\n    note: Mapped[str]\n", DROP, True),
        ("shop = Table('shop', metadata, Column('note', Text))\n", DROP, True),
        (DECLARED.replace("Column(", "Column('remark', "), DROP, False),
        (DECLARED.replace("'shop'", "'other'"), DROP, False),
        (DECLARED, f"{DROP}; op.add_column('shop', sa.Column('note', sa.Integer))", False),
    ],
)
def test_dropping_what_a_model_still_declares(repo, model, steps, is_found):
    head = alembic("b", "a", extra=f"def upgrade():\n    {steps}")
    assert found(repo, {**alembic("a"), "models.py": model}, head) == [
        "alters-data",
        *["dropped-in-use"] * is_found,
    ]
