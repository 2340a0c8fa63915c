import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from kbc.model.facts import Fact
from kbc.model.knowledge import Reading
from kbc.model.sources import Source
from kbc.server.app import application
from kbc.server.guard import Exposure
from kbc.server.running import listen, server_for, url_of
from kbc.server.versions import Live
from kbc_grammar.diagnostics import KbcError

STAMPS = """
sources:
  stamp: {plugin: colours, input: scan}
facts:
  weight: {range: "[0..100]"}
tables:
  postage:
    decides: postage
    undecided: returned
    hit: first
    rules: |
      | stamp.colour | weight | postage |
      | red          | < 20   | paid    |
      | -            | -      | due     |
"""


class Colours:
    """A plugin whose files hold the name of a colour."""

    facts = (Fact("colour", values=("red", "blue")),)
    files = ()

    def read(self, data):
        if data.strip() not in (b"red", b"blue"):
            raise KbcError("this is no stamp")
        return {"colour": data.strip().decode()}


@pytest.fixture
def stamps(write, monkeypatch):
    """A knowledge base with a source."""
    monkeypatch.setattr(Source, "reader", Colours())
    return write(STAMPS, "stamps.yaml")


@pytest.fixture
def paper(example):
    """The YAML file of a copy of the configurator example."""
    return example("configurator") / "configurator.yaml"


def client_for(url):
    return httpx.Client(base_url=url, trust_env=False, timeout=60)


@contextmanager
def _serving(path, exposure):
    live = Live(path, Reading())
    server = server_for(application(live, exposure))
    with listen("127.0.0.1", 0) as listener, live.following():
        url, thread = url_of(listener), threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url, live
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """Serve a knowledge base on loopback, whatever its exposure, and return a client."""
    with ExitStack() as stack:

        def call(path, exposure=None):
            url, live = stack.enter_context(_serving(path, exposure or Exposure.of("127.0.0.1")))
            client = stack.enter_context(client_for(url))
            client.live = live
            return client

        yield call
