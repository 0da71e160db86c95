"""Vendored and generated files are kept from the model."""

from support.claims import MODEL
from support.repo import only


def test_only_the_bases_attributes_keep_a_file_from_the_model(repo, server):
    marks = "vendor/** linguist-vendored\nvendor/ours.js -linguist-vendored\n"
    head = {name: f"// {name}\n" for name in ("vendor/chart.js", "vendor/ours.js", "app.js")}
    head[".gitattributes"] = marks + "app.js linguist-generated\n"

    report = repo.change({**only(), ".gitattributes": marks}, head).json(*MODEL)

    assert [f["path"] for f in report["unreviewed"] if f["reason"] == "generated"] == [
        "vendor/chart.js"
    ]
    assert "// vendor/chart.js" not in server.asked("Objections")[0].text


def test_a_file_that_makes_most_of_the_cost_is_named_with_the_remedy(repo, server):
    head = {"chart.js": "".join(f"var line{n} = {n};\n" for n in range(3000)), "app.py": "A = 1\n"}

    notes = repo.change(only(), head).json(*MODEL)["notes"]

    assert any(n.startswith("chart.js made about") and "linguist-vendored" in n for n in notes)
