"""`kbc test`."""

from pathlib import Path

from kbc.api import open_rules
from kbc.cli.options import Json
from kbc.cli.terminal import say, say_diagnostic, say_json, say_table
from kbc.model.spelling import spell_rule
from kbc_grammar.diagnostics import Diagnostic, counted, listed

_SHOWN = 20


def test(path: Path, /, *, json: Json = False) -> int:
    """Run the entries of `tests:`, and list the rules that none of them reaches.

    Parameters
    ----------
    path
        A knowledge base or a rules.json.
    """
    rules = open_rules(path)
    report, base = rules.test(), rules.base
    if json:
        say_json(report.to_json())
        return int(not report.passed)
    failed = [result for result in report.results if not result.passed]
    for result in failed:
        fired = [f"the rules that fired: {listed(result.answer.rules)}"] if result.answer.rules else []
        hint = "\n".join([*result.failures, *fired])
        say_diagnostic(Diagnostic(f"the test failed: {result.name}", result.example.span, hint))
    if not report.results:
        say("there are no tests; add some under `tests:`, each with `given:` and `expect:`")
        return 0
    if report.unreached:
        tables = {rule.id: table for table in base.tables for rule in table.rules}
        say(f"no test reaches {counted(len(report.unreached), 'rule')}:", "yellow")
        rows = [
            (rule.id, spell_rule(base.facts, tables[rule.id], rule)) for rule in report.unreached[:_SHOWN]
        ]
        say_table(rows + [("...", "--json lists them all")] * (len(report.unreached) > _SHOWN))
    say(f"{len(report.results) - len(failed)} passed, {len(failed)} failed", "red" if failed else "green")
    return int(bool(failed))
