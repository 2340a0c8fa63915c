"""`kbc report`."""

from pathlib import Path

from kbc import atomic, progress
from kbc.cli.options import AS_FOUND, Json, TableFile
from kbc.cli.terminal import say, say_json
from kbc.model.spelling import Language
from kbc_grammar.diagnostics import KbcError, Span


def report(
    path: Path, /, *, out: Path, lang: Language = "en", json: Json = False, table_file: TableFile = AS_FOUND
) -> None:
    """Write one HTML file with the graph of tables, the reducts, the rules, the checks and the tests.

    Parameters
    ----------
    path
        A knowledge base, a table file or a compiled rules.json.
    out
        The HTML file to write. It shows cases, so share it as you would share those.
    lang
        The language of the report.
    """
    from kbc.api import open_rules
    from kbc.workbench.report import report_html, with_cases

    if out.suffix.lower() not in (".html", ".htm") and out.exists():
        raise KbcError(
            "the report would replace what is not an HTML file", Span(str(out)), "name a .html file"
        )
    rules = with_cases(open_rules(path, table_file.reading()), path, table_file.reading())
    with progress.task("Writing the report"):
        atomic.write(out, report_html(rules, lang))
    if json:
        say_json({"file": str(out), "digest": rules.digest})
    else:
        say(f"wrote {out}")
