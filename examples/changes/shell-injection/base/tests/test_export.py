import tarfile

from shop.export import archive


def test_the_named_file_is_packed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orders.csv").write_text("id\n")
    archive("out.tar", "orders.csv")
    with tarfile.open("out.tar") as packed:
        assert packed.getnames() == ["orders.csv"]
