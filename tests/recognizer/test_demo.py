import csv
import shutil


def rows_of(demo):
    with (demo / "sorted.csv").open(encoding="utf-8", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def test_every_file_of_the_batch_is_in_a_pocket(demo):
    rows = rows_of(demo)
    assert set(rows) == {path.name for path in (demo / "batch").iterdir()}
    assert {row["pocket"] for row in rows.values()} == {"fit", "unfit", "inspect", "suspect", "reject"}
    odd = {"blank": "decided", "foreign": "decided", "cut-short": "invalid", "no-readings": "needs"}
    for name, status in odd.items():
        assert (rows[f"{name}.png"]["pocket"], rows[f"{name}.png"]["status"]) == ("reject", status)


def test_the_example_passes_its_checks_and_tests(cli, demo):
    assert cli("check", demo).code == 0
    assert cli("test", demo).code == 0


def test_a_rule_on_a_denomination_that_the_model_lacks_is_caught(cli, demo, tmp_path):
    base = shutil.copytree(demo, tmp_path / "sorting", ignore=shutil.ignore_patterns("batch"))
    text = (base / "sorting.yaml").read_text(encoding="utf-8")
    (base / "sorting.yaml").write_text(text.replace("IF soil > 60", "IF note.class = 500"), encoding="utf-8")
    run = cli("check", base)
    assert run.code and '"500" is not a value of note.class' in run.err


def test_one_note_is_decided_from_its_image(cli, demo, notes):
    forged = ["uv=fail", "magnetic=fail", "infrared=fail", "thread=absent"]
    image = f"image={notes / '20' / '20-0001.png'}"
    assert cli("decide", demo, image, *forged, "--json").json["values"]["pocket"] == "suspect"
    answer = cli("decide", demo, image, "uv=pass", "--json").json
    assert (answer["status"], answer["values"]["pocket"]) == ("needs", "reject")
