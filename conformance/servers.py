"""Drools and PostgreSQL, started for one run. Both listen on loopback only."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

LOOPBACK = "127.0.0.1"
DROOLS, DROOLS_VERSION = "@kie-tools/jitexecutor-native", "999.0.0-20240505-SNAPSHOT"
INSTALLED = Path(__file__).parent.parent / "build" / "drools"


def _free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def _tool(name, package):
    """A program on the PATH, or where Debian keeps those of PostgreSQL."""
    found = [*sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), reverse=True), shutil.which(name)][0]
    if not found:
        raise RuntimeError(f"the conformance run needs {name}: install {package}")
    return str(found)


class Drools:
    def __init__(self, port):
        self.port = port

    def _post(self, path, body, kind):
        with closing(HTTPConnection(LOOPBACK, self.port, timeout=120)) as connection:
            connection.request("POST", f"/jitdmn/{path}", body.encode(), {"Content-Type": kind})
            response = connection.getresponse()
            content = response.read()
        assert response.status == 200, content[:2000]
        return json.loads(content)

    def decide(self, model, context):
        """Each decision's result by its name, and the engine's errors."""
        answer = self._post("dmnresult", json.dumps({"model": model, "context": context}), "application/json")
        results = {each["decisionName"]: each["result"] for each in answer["decisionResults"]}
        return results, [each["message"] for each in answer["messages"] if each["severity"] == "ERROR"]

    def validate(self, model):
        return self._post("validate", model, "application/xml")


@contextmanager
def drools():
    program = INSTALLED / "node_modules" / DROOLS / "dist" / sys.platform / "jitexecutor"
    if not program.exists():
        options = ["--no-save", "--no-package-lock", "--ignore-scripts", "--prefix", INSTALLED]
        subprocess.run(
            [_tool("npm", "Node.js"), "install", *options, f"{DROOLS}@{DROOLS_VERSION}"], check=True
        )
    program.chmod(0o755)  # The package does not mark it as a program.
    port = _free_port()
    command = [program, f"-Dquarkus.http.host={LOOPBACK}", f"-Dquarkus.http.port={port}", "-Xmx1g"]
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            deadline = time.monotonic() + 60
            while b"Listening on" not in (said := os.pread(log.fileno(), 1 << 16, 0)):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Drools did not start:\n{said.decode(errors='replace')}")
                time.sleep(0.1)
            yield Drools(port)
        finally:
            process.terminate()


@contextmanager
def postgresql():
    """A connection to a new server with a random password. PostgreSQL refuses root, so root uses `nobody`."""
    import psycopg

    port, password = _free_port(), secrets.token_hex(16)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        owner = {}
        if os.geteuid() == 0:
            import pwd

            nobody = pwd.getpwnam("nobody")
            owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (Path(folder), Path(folder, "password")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

        def run(name, *arguments):
            command = [_tool(name, "PostgreSQL"), "--pgdata", "data", *arguments]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **owner)
            if done.returncode:
                raise RuntimeError(f"{name} failed:\n{done.stdout}{done.stderr}")

        run(
            "initdb",
            "--username=kbc",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        )
        settings = f"-c listen_addresses={LOOPBACK} -c port={port} -c unix_socket_directories='' -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log", "log", "--options", settings)
        try:
            address = {"host": LOOPBACK, "hostaddr": LOOPBACK, "port": port, "dbname": "postgres"}
            with psycopg.connect(**address, user="kbc", password=password, autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "--mode", "immediate")
