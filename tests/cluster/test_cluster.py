"""Folders of Parquet files, on one machine and on a real scheduler with two worker processes."""

import os
import signal
import socket

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kbc.cluster import workers

distributed = pytest.importorskip("distributed")

PARTS = 12


@pytest.fixture(scope="module")
def scheduler():
    quiet = {"dashboard_address": None, "worker_dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster:
        yield cluster


@pytest.fixture
def orders(tmp_path):
    """The same synthetic rows as one file, and as a folder whose sub-folders give the column `region`."""
    dice, tables = np.random.default_rng(0), []
    for part in range(PARTS):
        region, size, load = (
            "north" if part < 6 else "south",
            dice.choice(list("sml"), 200),
            dice.integers(0, 9, 200),
        )
        product = np.where(size == "s", "A", np.where((load > 4) ^ (region == "north"), "B", "C"))
        table = pa.table(
            {"order": np.arange(200) + 200 * part, "size": size, "load": load, "product": product}
        )
        (tmp_path / "orders" / f"region={region}").mkdir(parents=True, exist_ok=True)
        pq.write_table(table, tmp_path / "orders" / f"region={region}" / f"{part:02}.parquet")
        tables.append(table.add_column(0, "region", [[region] * 200]))
    (tmp_path / "orders" / "_SUCCESS").touch()
    pq.write_table(pa.concat_tables(tables), tmp_path / "orders.parquet")
    return tmp_path / "orders"


def learned(cli, path, *options):
    run = cli("compile", path, "--ignore", "order", "--json", *options)
    assert run.code == 0, run.err
    (table,) = run.json["tables"].values()
    return table["count"], table["reducts"], [(rule["text"], rule["support"]) for rule in table["rules"]]


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def decide(cli, orders, tmp_path):
    learned(cli, orders, "--out", tmp_path)

    def call(out, *options):
        return cli("decide", tmp_path / "rules.json", "--cases", orders, "--out", tmp_path / out, *options)

    return call


def test_workers_count_cases_to_the_rules_of_one_machine(cli, orders, scheduler):
    whole = learned(cli, orders.with_suffix(".parquet"))
    assert whole[0] == 200 * PARTS
    assert learned(cli, orders) == whole
    assert learned(cli, orders, "--cluster", scheduler.scheduler_address) == whole
    assert not (orders / "compiled").exists()


def test_workers_decide_as_one_machine_does(decide, tmp_path, scheduler):
    assert decide("alone").code == decide("shared", "--cluster", scheduler.scheduler_address).code == 0
    assert contents(tmp_path / "shared") == contents(tmp_path / "alone")
    found = pq.read_table(tmp_path / "shared").to_pydict()
    assert found["product_decided"] == found["product"]
    assert found["order"] == list(range(200 * PARTS))


class DieOnce(distributed.WorkerPlugin):
    """The first worker to start on its third part is killed on the spot."""

    def __init__(self, mark):
        self.mark, self.started = mark, 0

    def transition(self, key, start, finish, **_):
        self.started += finish == "executing" and "call" in key
        if self.started == 3:
            try:
                self.mark.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("command", ["decide", "compile"])
def test_the_result_is_the_same_when_a_worker_is_killed_midway(
    cli, decide, orders, tmp_path, scheduler, command
):
    address, mark = scheduler.scheduler_address, tmp_path / "killed"
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        client.register_plugin(DieOnce(mark), name="die")
    if command == "compile":
        assert learned(cli, orders, "--cluster", address) == learned(cli, orders)
    else:
        assert decide("alone").code == decide("shared", "--cluster", address).code == 0
        assert contents(tmp_path / "shared") == contents(tmp_path / "alone")
    assert mark.exists()


def test_a_bad_part_is_named_and_the_earlier_output_stays(decide, orders, tmp_path, scheduler):
    decide("out")
    before = contents(tmp_path / "out")
    (orders / "region=south" / "07.parquet").write_bytes(b"torn")
    run = decide("out", "--cluster", scheduler.scheduler_address)
    assert (run.code, contents(tmp_path / "out")) == (2, before)
    assert "07.parquet" in run.err


def test_only_an_earlier_output_is_replaced(decide, tmp_path):
    assert decide("out").code == decide("out").code == 0
    assert {decide(out).code for out in ("orders", "orders/out", ".", "a.csv")} == {2}
    (tmp_path / "out" / "notes.txt").write_text("mine")
    assert decide("out").code == 2
    assert (tmp_path / "out" / "notes.txt").read_text() == "mine"


def test_no_output_is_put_among_the_cases_of_the_rules(cli, decide, orders, tmp_path):
    out = orders / "new.parquet"
    run = cli("decide", tmp_path / "rules.json", "--cases", tmp_path / "orders.parquet", "--out", out)
    assert (run.code, out.exists()) == (2, False)


def test_parts_must_have_the_same_columns(cli, orders):
    pq.write_table(
        pa.table({"order": [1], "size": ["s"], "product": ["A"]}), orders / "region=south" / "x.parquet"
    )
    assert 'only some parts of this table have the column "load"' in cli("compile", orders).err


def test_weights_multiply_with_the_counts(cli, write, tmp_path):
    (tmp_path / "parts").mkdir()
    for name in "ab":
        pq.write_table(
            pa.table({"x": ["p", "p", "q"], "n": [2, 2, 5], "y": ["u", "u", "v"]}),
            tmp_path / "parts" / f"{name}.parquet",
        )
    run = cli("compile", write("tables:\n  t: {decides: y, cases: parts, weight: n}"), "--json")
    assert sorted(rule["support"] for rule in run.json["tables"]["t"]["rules"]) == [8, 10]


def test_no_scheduler_is_a_clear_error(decide, monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = decide("out", "--cluster", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert (run.code, "no Dask scheduler answers" in run.err) == (2, True)
