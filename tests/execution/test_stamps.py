"""A cached result is used only while the environment's files are as they were."""

import os

import pytest

from reviewer.util import stamps
from reviewer.util.cache import cache_home
from reviewer.util.stamps import stamp, stamping_early


@pytest.fixture
def library(tmp_path):
    (tmp_path / "library/deep").mkdir(parents=True)
    (tmp_path / "library/deep/loop").symlink_to(tmp_path / "library")
    (tmp_path / "library/deep/linked.py").symlink_to(tmp_path / "target.py")
    (tmp_path / "target.py").write_text("1")
    return tmp_path / "library"


def test_a_stamp_follows_links_and_ignores_bytecode(library):
    before = stamp(library)
    (library / "__pycache__").mkdir()
    assert stamp(library) == before
    (library.parent / "target.py").write_text("22")
    assert stamp(library) != before


def test_the_early_stamp_is_of_the_files_as_they_are_now(library, monkeypatch):
    with stamping_early():
        before = stamp(library)
    (library / os.fsdecode(b"caf\xe9.py")).touch()
    with stamping_early():
        with monkeypatch.context() as patch:
            patch.delattr(stamps, "_read_stamp")
            early = stamp(library)
        assert before != early == stamp(library)
        (library / "later.py").touch()
        assert stamp(library) != early


@pytest.mark.parametrize("record", ["", "7", "[7]", '["\\u0000"]'])
def test_a_damaged_record_only_costs_time(library, record):
    with stamping_early():
        expected = stamp(library)
    (file,) = cache_home().glob("results/*")
    file.write_text(record)
    with stamping_early():
        assert stamp(library) == expected
