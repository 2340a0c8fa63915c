"""`kbc check`."""

from collections import Counter
from pathlib import Path

from kbc.api import open_rules
from kbc.cli.options import AS_FOUND, Json, TableFile
from kbc.cli.terminal import say, say_diagnostic, say_json
from kbc_grammar.diagnostics import counted


def check(path: Path, /, *, json: Json = False, table_file: TableFile = AS_FOUND) -> int:
    """Find gaps, conflicts and needless rows, and prove the assertions for every input.

    Parameters
    ----------
    path
        A knowledge base, a table file or a rules.json.
    """
    report = open_rules(path, table_file.reading()).check()
    if json:
        say_json(report.to_json())
        return int(not report.passed)
    for finding in report.findings:
        say_diagnostic(finding.diagnostic())
    for assertion in report.proven:
        say(f"proven: {assertion}", "green")
    tally = ", ".join(counted(n, kind) for kind, n in Counter(f.severity for f in report.findings).items())
    verdict = "the check passed" if report.passed else "the check failed"
    say(verdict + (f": {tally}" if tally else ""), "green" if report.passed else "red")
    return int(not report.passed)
