"""The manual's examples run, page by page in an empty folder, and its links lead somewhere."""

import re
import shlex

import pytest

from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
WITH_EXAMPLES = [page for page in PAGES if re.search("^```(python|console)", page.read_text(), re.MULTILINE)]


def squeezed(text):
    return " ".join(text.split())


def run_session(cli, session):
    """What is shown under a command must be in its output, in that order. `...` stands for anything."""
    for step in session.split("\n$ ")[1:]:
        command, _, shown = step.partition("\n")
        program, *arguments = shlex.split(command, comments=True)
        assert program == "kbc"
        run = cli(*arguments)
        assert run.code < 2 or "error:" in shown, f"{command}\n{run.err}"
        streams = {"out": squeezed(run.out), "err": squeezed(run.err)}
        for piece in filter(None, map(squeezed, re.split(r"\.\.\.|\n", shown))):
            stream = next((name for name, rest in streams.items() if piece in rest), None)
            assert stream, f"{command}\ndid not print: {piece}\n{run.out}{run.err}"
            streams[stream] = streams[stream].partition(piece)[2]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, title, body in BLOCK.findall(page.read_text()):
        if title:
            (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title).write_text(body)
        elif language == "python":
            exec(compile(body, str(page), "exec"), namespace)
        elif language == "console":
            run_session(cli, f"\n{body}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
