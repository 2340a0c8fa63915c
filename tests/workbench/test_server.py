import asyncio
import base64
import json
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from starlette.requests import Request

import kbc
from kbc import atomic, limits
from kbc.server.bodies import Refusal, read_body
from kbc.server.description import describe
from kbc.server.guard import Exposure
from kbc.server.running import listen
from kbc.server.versions import State
from kbc_grammar.diagnostics import KbcError, Span
from tests.oracles.bases import random_base
from tests.workbench.conftest import client_for

LARGE = {"size": "large", "stacker": "large"}


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@pytest.mark.parametrize(
    "facts", [LARGE, {"size": "large"}, {"size": "small", "stacker": "large"}, {"sise": "x"}]
)
def test_decide_gives_the_commands_json_and_the_digest(serve, paper, cli, facts):
    client = serve(paper)
    answer, digest = client.post("/decide", json=facts).json(), client.get("/health").json()["digest"]
    printed = cli("decide", paper, *(f"{name}={value}" for name, value in facts.items()), "--json").json
    assert answer == {key: printed[key] for key in answer.keys() - {"digest"}} | {"digest": digest}
    assert client.post("/batch", json=[facts, facts]).json() == {"answers": [answer] * 2, "digest": digest}


def test_ask_leads_to_a_product(serve, paper):
    client, given = serve(paper), {}
    while question := (step := client.post("/ask", json={"given": given}).json())["question"]:
        given[question["fact"]] = next(choice["value"] for choice in question["choices"] if choice["fits"])
    assert (step["status"], step["values"], len(given)) == ("decided", {"series": "JL305"}, 2)
    assert client.post("/ask", json={"unknown": ["stacker"]}).json()["question"]["fact"] == "size"


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/decide", b"", 400, "not JSON"),
        ("/decide", b"size=large", 400, "line 1 column 1"),
        ("/decide", b'{"size": "\xff"}', 400, "utf-8"),
        ("/decide", b"[" * 100_000, 400, "nested too deep"),
        ("/decide", b'{"speed": ' + b"9" * 5000 + b"}", 400, "digits"),
        ("/decide", b"[]", 422, "JSON object"),
        ("/decide", b'{"size": "small", "speed": 1, "size": "large"}', 422, '"size" is given twice'),
        ("/decide", b" " * limits.REQUEST_BYTES + b"{}", 413, "too large"),
        ("/batch", b"{}", 422, "JSON list"),
        ("/batch", b"[{}, 3]", 422, "input 2"),
        ("/batch", json.dumps([{}] * (limits.BATCH_INPUTS + 1)), 413, "too many inputs"),
        ("/ask", b'{"size": "large"}', 422, '"given"'),
        ("/ask", b'{"unknown": [[]]}', 422, "list of names"),
        ("/ask", b'{"given": {"size": "huge"}}', 422, '"huge" is not a value of size'),
        ("/step", b'[["size", 1, 2]]', 422, "list of replies"),
        ("/health", b"", 405, "not allowed"),
        ("/nowhere", b"", 404, "not found"),
    ],
    ids=lambda part: str(part)[:24],
)
def test_a_bad_request_gets_its_cause(serve, paper, path, body, status, cause):
    response = serve(paper).post(path, content=body)
    assert response.status_code == status
    assert cause in response.json()["errors"][0]["message"]


def test_odd_values_are_invalid_and_break_no_page(serve, paper):
    client = serve(paper)
    for value in (
        '{"a": 1}',
        "[[1]]",
        "[]",
        "true",
        "1e999",
        '"\\ud800"',
        '"<script>"',
        "[" * 400 + "]" * 400,
    ):
        assert client.post("/decide", content=f'{{"size": {value}}}').json()["status"] == "invalid"
        for page in (
            client.post("/try", content=f'{{"size": {value}}}'),
            client.post("/step", content=f'[["size", {value}]]'),
        ):
            assert "is not a value of size" in page.text and "<script>" not in page.text


def test_a_file_comes_as_an_upload_or_as_base64_and_never_as_a_path(serve, stamps, write, monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", None)  # Nothing may be spooled to disk.
    client, red = serve(stamps), {"base64": base64.b64encode(b"red").decode()}
    uploaded = client.post("/decide", files={"scan": b"red" + b" " * 2**21}, data={"weight": "3"}).json()
    assert uploaded["values"] == {"postage": "paid"}
    assert client.post("/decide", json={"scan": red, "weight": 3}).json() == uploaded
    assert client.post("/decide", files={"scan": b"junk"}).json()["status"] == "invalid"
    path = str(write("red", "stamp.txt"))
    for endpoint, body in {
        "/decide": {"scan": path},
        "/batch": [{"scan": {"base64": "not base64!"}}],
        "/ask": {"given": {"scan": path}},
        "/step": [["scan", path]],
        "/try": {"scan": path},
    }.items():
        response = client.post(endpoint, json=body)
        assert (response.status_code, "content of a file" in response.text) == (422, True)
    broken = client.post(
        "/decide", content=b"--x\r\nnonsense", headers={"content-type": "multipart/form-data"}
    )
    assert broken.status_code == 400


def test_openapi_lists_the_facts_and_describes_the_real_answers(serve, paper):
    client = serve(paper)
    document = client.get("/openapi.json").json()

    def fits(name, instance):
        schema = document | {"$ref": f"#/components/schemas/{name}"}
        return jsonschema.Draft202012Validator(schema).is_valid(instance)

    assert fits("Facts", {"size": "smallish", "hopper": ["small", "large"], "speed": 2000, "stacker": None})
    assert not any(fits("Facts", facts) for facts in ({"size": "huge"}, {"speed": 2001}, {"series": "JL302"}))
    assert fits("Answers", client.post("/batch", json=[LARGE, {}, {"a": 1}]).json())
    assert fits("Step", client.post("/ask", json={}).json())
    assert fits("Health", client.get("/health").json())
    assert fits("Errors", client.post("/decide", json=[]).json())


def test_openapi_describes_the_answers_of_every_hit_policy():
    for seed in range(30):
        rules = kbc.Rules(random_base(random.Random(seed)))
        schema = describe(rules.base, "", rules.base.inputs) | {"$ref": "#/components/schemas/Step"}
        jsonschema.Draft202012Validator(schema).validate(json.loads(json.dumps(rules.ask().to_json())))


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("localhost:8000", 200),
        ("127.0.0.1", 200),
        ("[::1]:8000", 200),
        ("Shop.Example:443", 200),
        ("other.example", 400),
        ("localhost.other.example", 400),
        ("other.example@localhost", 400),
        ("[", 400),
        ("", 400),
    ],
)
def test_the_host_header_is_checked(serve, paper, header, status):
    client = serve(paper, Exposure.of("127.0.0.1", ["shop.example"]))
    assert client.get("/health", headers={"host": header}).status_code == status


def test_the_report_is_on_only_where_no_other_machine_can_reach_it():
    assert all(Exposure.of(host).report for host in ("127.0.0.1", "::1", "localhost"))
    assert not any(Exposure.of(host).report for host in ("0.0.0.0", "::", "192.0.2.1", "shop.example"))
    assert not Exposure.of("127.0.0.1", ["shop.example"]).report
    assert Exposure.of("0.0.0.0", report=True).report and not Exposure.of("::1", report=False).report


@pytest.mark.parametrize("report", [None, True])
def test_a_public_server_shows_nothing_of_cases_files_or_diagnostics(serve, write, tmp_path, report):
    write("order,buyer,size,series\nSECRET-1,Secret Ltd,s,A\nSECRET-2,Secret Ltd,l,B\n", "secret.csv")
    path = write("tables: {t: {cases: secret.csv, decides: series, id: order}}", "shop.yaml")
    client = serve(path, Exposure.of("0.0.0.0", report=report))
    client.live.state = State(
        client.live.state.version, KbcError("secret", Span(str(path), 1, source="secret"))
    )
    shown = [client.get(page).text for page in ("/", "/report", "/health", "/openapi.json", "/docs")]
    for facts in ({}, {"size": "s"}, {"buyer": "x"}, {"buyer": "Sacred Ltd"}, {"order": "x"}):
        bodies = {"/decide": facts, "/try": facts, "/batch": [facts], "/ask": {"given": facts}}
        bodies["/step"] = list(facts.items())
        shown += [client.post(endpoint, json=body).text for endpoint, body in bodies.items()]
    everything = " ".join(shown).lower()
    assert ("secret" in everything, str(tmp_path).lower() in everything) == (bool(report), bool(report))


def test_a_broken_edit_leaves_the_last_good_rules_and_no_file_is_written(paper, serve):
    good = paper.read_text(encoding="utf-8")
    client = serve(paper.parent)
    before = client.post("/decide", json=LARGE).json()
    atomic.write(paper, good.replace("| large  | large  | large ", "| hugh   | large  | large "))
    health = until(lambda: "errors" in (health := client.get("/health").json()) and health)
    assert (health["status"], health["digest"]) == ("stale", before["digest"])
    assert '"hugh" is not a value of size' in health["errors"][0]["message"]
    assert client.post("/decide", json=LARGE).json() == before
    atomic.write(paper, good.replace("JL302", "JL400"))
    until(lambda: client.get("/health").json()["status"] == "ok")
    assert client.post("/decide", json=LARGE).json()["values"] == {"series": "JL400"}
    assert list(paper.parent.iterdir()) == [paper]


def test_under_load_with_reloads_no_request_fails_or_mixes_versions(write, serve):
    def text(version):
        first = f"first: {{decides: a, rules: IF n >= 0 THEN a = v{version}}}"
        return f"tables:\n  {first}\n  second: {{decides: b, rules: IF a = v{version} THEN b = v{version}}}"

    path, stop = write(text(0)), threading.Event()
    url = serve(path).base_url

    def load():
        seen = set()
        with client_for(url) as client:
            while not stop.wait(0.01):
                batch = client.post("/batch", json=[{"n": 1}] * 20).raise_for_status().json()
                single = client.post("/decide", json={"n": 1}).raise_for_status().json()
                seen |= {(batch["digest"], *answer["values"].values()) for answer in batch["answers"]}
                seen.add((single["digest"], *single["values"].values()))
        return seen

    with ThreadPoolExecutor(3) as pool, client_for(url) as client:
        loads = [pool.submit(load) for _ in range(3)]
        try:
            for version in range(1, 6):
                atomic.write(path, text(version))
                until(lambda: f'"v{version}"' in client.post("/decide", json={"n": 1}).text)  # noqa: B023
        finally:
            stop.set()
    seen = set().union(*(each.result() for each in loads))
    assert all(a == b for _, a, b in seen)
    assert len(seen) == len({digest for digest, *_ in seen}) >= 3


def test_the_command_serves_until_it_is_interrupted(paper):
    command = [
        sys.executable,
        "-m",
        "kbc",
        "serve",
        paper,
        "--port",
        "0",
        "--json",
        "--allow-host",
        "shop.example",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            with client_for(url) as client:
                assert [client.get(page).status_code for page in ("/", "/report")] == [200, 404]
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1] == ""
        finally:
            process.kill()


def test_the_command_names_a_port_in_use_and_a_broken_knowledge_base(paper, cli, write):
    with listen("127.0.0.1", 0) as taken:
        run = cli("serve", paper, "--port", taken.getsockname()[1])
    assert run.code == 2 and "the port is in use" in run.err
    assert cli("serve", write("tables: ["), "--port", 0).code == 2
    clashing = write("tables:\n  t:\n    rules: |\n      IF n > 1 THEN a = x\n      IF n > 2 THEN a = y")
    assert "conflict" in cli("serve", clashing, "--port", 0).err


def test_the_room_for_files_is_not_for_millions_of_values():
    async def receive():
        return {"type": "http.request", "body": b"[" + b"{}," * limits.REQUEST_BYTES + b"{}]"}

    with ThreadPoolExecutor() as pool, pytest.raises(Refusal, match="only files may"):
        pool.submit(asyncio.run, read_body(Request({"type": "http"}, receive), ["image"])).result()
