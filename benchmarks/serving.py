"""`POST /decide` against an empty endpoint on the same stack, and under reloads. It needs `wrk` on PATH."""

import json
import multiprocessing
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
from measuring import print_table
from starlette.responses import Response
from synthetic import NUMBERS, SYMBOLS, TOP, VALUES, knowledge_text, random_rules

import kbc_examples
from kbc import atomic
from kbc.model.knowledge import Reading
from kbc.server.app import application
from kbc.server.guard import Exposure
from kbc.server.running import listen, server_for, url_of
from kbc.server.versions import Live

PAPER = Path(kbc_examples.__file__).parent / "configurator" / "configurator.yaml"
SECONDS, ROUNDS, CONNECTIONS, INPUTS = 2, 5, 32, 2000

SCRIPT = """
local requests, turn, thread_list = {}, 0, {}
seen = {}
function setup(thread) table.insert(thread_list, thread) end
function init(arguments)
  for body in io.lines(arguments[1]) do
    table.insert(requests, wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body))
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
"""
COLLECT = """
function response(status, headers, body) seen[body] = true end
function done()
  for body in pairs(thread_list[1]:get("seen")) do print("answer " .. body) end
end
"""


def run_server(path, urls):
    """kbc's application with two empty endpoints added: a bare one, and one as FastAPI users write it."""

    async def bare(request):
        return Response(b"{}", media_type="application/json")

    async def usual():
        return {}

    live = Live(path, Reading())
    app = application(live, Exposure())
    app.add_route("/bare", bare, ["POST"])
    app.post("/usual")(usual)
    app.router.routes[1:1] = [app.router.routes.pop(), app.router.routes.pop()][::-1]
    with listen("127.0.0.1", 0) as listener, live.following():
        urls.put(url_of(listener))
        server_for(app).run([listener])


@contextmanager
def serving(path):
    urls = multiprocessing.Queue()
    process = multiprocessing.Process(target=run_server, args=(path, urls))
    process.start()
    try:
        url = urls.get(timeout=60)
        httpx.get(f"{url}/health", trust_env=False, timeout=60)
        yield url, psutil.Process(process.pid)
    finally:
        process.terminate()
        process.join()


def start_load(folder, url, inputs, seconds, script=SCRIPT):
    (folder / "load.lua").write_text(script)
    (folder / "bodies").write_text("\n".join(map(json.dumps, inputs)))
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s", "-s", folder / "load.lua"]
    return subprocess.Popen(
        ["wrk", *options, url, "--", folder / "bodies"], stdout=subprocess.PIPE, text=True
    )


def tally(output):
    """The requests that wrk made, and those that failed."""
    failures = re.findall(r"(?:Socket errors|Non-2xx or 3xx responses):(.*)", output)
    return int(re.search(r"(\d+) requests in", output)[1]), sum(
        map(int, re.findall(r"\d+", " ".join(failures)))
    )


def throughput(folder, name, path, inputs):
    """Requests for each second of the server's CPU time, which leaves out the time that wrk takes."""
    rates = {"decide": [], "bare": [], "usual": []}
    with serving(path) as (url, process):
        for _ in range(ROUNDS):
            for endpoint, found in rates.items():
                before = sum(process.cpu_times()[:2])
                requests, failed = tally(
                    start_load(folder, f"{url}/{endpoint}", inputs, SECONDS).communicate()[0]
                )
                assert not failed
                found.append(requests / (sum(process.cpu_times()[:2]) - before))
    decide, bare, usual = map(statistics.median, rates.values())
    return name, decide, usual, f"{decide / usual:.0%}", bare, f"{decide / bare:.0%}"


def throughputs(folder):
    rng, sizes = random.Random(0), ["small", "medium", "large"]
    orders = [
        {name: rng.choice(sizes) for name in ("size", "hopper", "stacker")} | {"speed": rng.randint(0, 2000)}
        for _ in range(INPUTS)
    ]
    yield throughput(folder, "configurator", PAPER, orders)
    records = [
        {name: rng.choice(VALUES) for name in SYMBOLS} | {name: rng.randint(0, TOP) for name in NUMBERS}
        for _ in range(INPUTS)
    ]
    (folder / "policy.yaml").write_text(knowledge_text(random_rules(2000)))
    yield throughput(folder, "2,000 synthetic rules", folder / "policy.yaml", records)


def reloads(folder):
    """Two chained tables name their version in their outputs, and every fifth edit is broken."""

    def text(version):
        first = f"first: {{decides: a, rules: IF n >= 0 THEN a = v{version}}}"
        return f"tables:\n  {first}\n  second: {{decides: b, rules: IF a = v{version} THEN b = v{version}}}"

    path, edits = folder / "versions.yaml", 0
    path.write_text(text(0))
    with serving(path) as (url, _):
        load = start_load(folder, f"{url}/decide", [{"n": 1}], 15, SCRIPT + COLLECT)
        while load.poll() is None:
            edits += 1
            atomic.write(path, text(edits) if edits % 5 else "tables: [")
            time.sleep(0.5)
        output = load.communicate()[0]
    answers = [json.loads(body) for body in re.findall("^answer (.*)", output, re.MULTILINE)]
    digests = {answer["digest"] for answer in answers}
    mixed = (
        sum(answer["values"]["a"] != answer["values"]["b"] for answer in answers)
        + len(answers)
        - len(digests)
    )
    return *tally(output), edits, len(digests), mixed


def main():
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk on PATH.")
    with tempfile.TemporaryDirectory() as name:
        header = ["rules", "/decide", "empty FastAPI endpoint", "ratio", "bare Starlette route", "ratio"]
        print_table(header, throughputs(Path(name)))
        print_table(["requests", "failed", "edits", "versions seen", "mixed answers"], [reloads(Path(name))])


if __name__ == "__main__":
    main()
