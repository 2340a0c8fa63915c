import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from kbc_grammar.diagnostics import KbcError
from kbc_recognizer.storage import read_model


def test_training_passes_over_litter_and_names_a_broken_image(cli, two_classes, hurried, tmp_path):
    five = (two_classes / "5").rename(two_classes / "五 fünf".replace("ü", "u\u0308"))
    (five / "5-0001.png").rename(five / "Foto ä.JPG")
    (five / "short.png").write_bytes((five / "5-0002.png").read_bytes()[:900])
    (five / "Thumbs.db").write_bytes(b"x")
    (two_classes / "Thumbs.db").write_bytes(b"x")
    shutil.copytree(two_classes / "100", two_classes / ".ipynb_checkpoints")
    run = cli("recognizer", "train", two_classes, "--out", tmp_path / "m", "--json")
    assert (run.json["classes"], run.json["notes"]) == (["100", "五 fünf"], 10)
    assert run.json["unreadable"] == [str(five / "short.png")]
    assert "short.png" in run.err and "Thumbs" not in run.err
    note = read_model(tmp_path / "m").read((five / "Foto ä.JPG").read_bytes())
    assert (note.label, note.orientation) == ("五 fünf", None)


def test_the_seed_alone_settles_the_model(cli, two_classes, hurried, tmp_path, monkeypatch):
    def trained(seed, workers):
        monkeypatch.setattr("kbc_recognizer.threads._WORKERS", workers)
        assert cli("recognizer", "train", two_classes, "--out", tmp_path / "m", "--seed", seed).code == 0
        return (tmp_path / "m").read_bytes()

    assert trained(0, 1) == trained(0, 3) != trained(1, 1)


def test_the_papers_features_are_300_grey_means(cli, two_classes, hurried, tmp_path):
    train = ("recognizer", "train", two_classes, "--out", tmp_path / "m", "--features", "paper")
    assert "orientation" in cli(*train, "--upright").err
    assert cli(*train).code == 0
    assert read_model(tmp_path / "m").classifier.ensemble.hidden_weights.shape[1] == 300
    assert cli("recognizer", "evaluate", tmp_path / "m", two_classes, "--json").json["accuracy"] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda notes: (notes / "5" / "5-0001.png").write_text(""), 'class "5": 4 readable images'),
        (lambda notes: (notes / "20").mkdir(), 'class "20": 0 readable images'),
        (lambda notes: shutil.rmtree(notes / "5"), "only one class"),
        (lambda notes: [shutil.rmtree(folder) for folder in notes.iterdir()], "no folders"),
        (lambda notes: [(notes / name).mkdir() for name in ("Training", "test")], "parts, not its classes"),
        (lambda notes: [(notes / name).mkdir() for name in ("train", "val")], "parts, not its classes"),
        (shutil.rmtree, "no such file"),
    ],
)
def test_notes_that_cannot_train_are_refused(cli, two_classes, tmp_path, change, message):
    change(two_classes)
    run = cli("recognizer", "train", two_classes, "--out", tmp_path / "m")
    assert run.code == 2 and message in run.err
    assert not (tmp_path / "m").exists()


def test_nothing_but_a_model_is_replaced(cli, two_classes, write):
    other = write("mine", "notes.txt")
    assert "will not be replaced" in cli("recognizer", "train", two_classes, "--out", other).err
    assert "not empty" in cli("recognizer", "synth", two_classes).err
    assert (
        "among the notes" in cli("recognizer", "compare", two_classes, "--out", two_classes / "5/a.png").err
    )
    assert other.read_text() == "mine"


def test_evaluate_counts_each_note_once(cli, demo, notes, tmp_path):
    shutil.copytree(notes / "5", tmp_path / "5")
    shutil.copytree(notes / "50", tmp_path / "other")
    shutil.copy(notes / "20" / "20-0001.png", tmp_path / "5")
    result = cli("recognizer", "evaluate", demo / "notes.safetensors", tmp_path, "--json").json
    assert result["accuracy"] == pytest.approx(5 / 6) == 1 - result["error_among_accepted"]
    assert result["confusion"]["5"] == {"1": 0, "5": 5, "10": 0, "20": 1, "50": 0, "100": 0}
    assert (result["rejected"], result["classes"]["other"]["notes"]) == (0, 5)
    assert result["ms_per_image"] > 0
    assert "that the model lacks" in cli("recognizer", "evaluate", demo / "notes.safetensors", tmp_path).out


def test_a_table_of_readings_trains_too(cli, write, hurried, tmp_path):
    rng = np.random.default_rng(0)
    rows = [(rng.normal(4 * (n % 2)), rng.normal(0, 900), 7, ("forged", "real")[n % 2]) for n in range(120)]

    def table(name, order):
        lines = [("uv", "size", "fixed", "kind"), *rows]
        return write("\n".join(",".join(str(line[at]) for at in order) for line in lines), name)

    assert cli("recognizer", "train", table("a.csv", [0, 1, 2, 3]), "--out", tmp_path / "m").code == 0
    shuffled = ("recognizer", "evaluate", tmp_path / "m", table("b.csv", [3, 1, 2, 0]), "--json")
    assert cli(*shuffled, "--decision", "kind").json["accuracy"] > 0.93
    assert (
        "needs the columns uv" in cli("recognizer", "evaluate", tmp_path / "m", table("c.csv", [1, 2, 3])).err
    )
    counting = write("UV,Size,Fixed,kind\n" + "".join(f"{n},0,7,real\n" for n in range(1, 8)), "d.csv")
    assert cli("recognizer", "evaluate", tmp_path / "m", counting, "--json").json["notes"] == 7
    model = read_model(tmp_path / "m")
    near, far = (model.read(json.dumps({"uv": uv, "size": 0, "fixed": 7}).encode()) for uv in (4, 1e300))
    assert (near.label, near.known, far.known) == ("real", True, False)
    with pytest.raises(KbcError, match="uv, size, fixed"):
        model.read(b'{"uv": 4}')


@pytest.mark.parametrize(("cell", "message"), [("", "a.csv:3"), ("dim", '"uv"')])
def test_a_table_with_a_gap_is_refused(cli, write, tmp_path, cell, message):
    table = write(f"uv,size,kind\n1.5,2,a\n{cell},3,b\n2.5,3,b", "a.csv")
    run = cli("recognizer", "train", table, "--out", tmp_path / "m")
    assert run.code == 2 and message in run.err


def test_the_uci_notes_are_told_apart(cli, data, tmp_path):
    table = data / "banknotes" / "uci_banknote.csv"
    held_out = cli("recognizer", "train", table, "--out", tmp_path / "m", "--json").json["held_out"]
    assert held_out["accuracy"] > 0.99 and held_out["rejected"] < 0.05


def test_compare_reports_and_draws_every_learner(cli, two_classes, tmp_path):
    (two_classes / "5").rename(two_classes / "$5_<b>$")
    options = ("--seeds", 2, "--epochs", 30, "--lambda", 0, "--lambda", 0.5, "--out", tmp_path / "c.svg")
    learners = cli("recognizer", "compare", two_classes, two_classes, *options, "--json").json["learners"]
    assert list(learners) == ["LVQ", "BP", "NCL λ=0", "NCL λ=0.5"]
    assert all(learner["accuracy"] == 1 for learner in learners.values())
    texts = list(ElementTree.parse(tmp_path / "c.svg").getroot().itertext())
    assert {"$5_<b>$", "NCL λ=0.5: 100.0%"} <= set(texts)
    assert "7 to train and 3 to test" in cli("recognizer", "compare", two_classes, *options).out
