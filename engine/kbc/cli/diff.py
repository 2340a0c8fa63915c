"""`kbc diff`."""

from pathlib import Path

from kbc import progress
from kbc.analysis.diff import Ending
from kbc.analysis.findings import spell_input
from kbc.api import open_rules
from kbc.cli.options import AS_FOUND, Json, TableFile
from kbc.cli.terminal import say, say_json, say_table
from kbc.compiler.pipeline import is_compiled
from kbc.model.rules import Status
from kbc.rules import Rules
from kbc.store.compiled import read_compiled
from kbc.tables.formats import is_lone_table
from kbc_grammar.diagnostics import counted, listed

_SHOWN = 30


def diff(old: Path, new: Path, /, *, json: Json = False, table_file: TableFile = AS_FOUND) -> int:
    """Show the inputs that two versions decide differently, however their rules are worded.

    Parameters
    ----------
    old
        A knowledge base, a table file, or a rules.json, which is taken as it was saved.
    new
        The same for the other version.
    """
    tables = [path for path in (old, new) if is_lone_table(path)] or [old, new]
    before, after = (
        Rules(read_compiled(path))
        if is_compiled(path)
        else open_rules(path, (table_file if path in tables else AS_FOUND).reading())
        for path in (old, new)
    )
    with progress.task("Comparing"):
        found = before.diff(after)
    if json:
        say_json(found.to_json())
        return int(not found.equivalent)
    for change in found.changes[:_SHOWN]:
        say(f"where {change.where}" if change.where else "for every input", "bold")
        rows = [("before", _ending(change.before)), ("after", _ending(change.after))]
        say_table(rows + [("for example", spell_input(change.example))] * bool(change.example))
    for line in found.interface:
        say(line, "bold")
    if len(found.changes) > _SHOWN:
        say(f"and {len(found.changes) - _SHOWN:,} more, which --json lists")
    if found.equivalent:
        say("the two are equivalent: they decide every input alike", "green")
    elif found.changes or found.interface:
        more = "" if found.complete else ", and there may be more"
        say(f"{counted(len(found.changes) + len(found.interface), 'difference')}{more}", "red")
    else:
        say("no difference was found, but the search stopped at its budget", "yellow")
    return int(not found.equivalent)


def _ending(ending: Ending) -> str:
    status, values = ending
    shown = ", ".join(f"{name} = {f'[{listed(v)}]' if isinstance(v, tuple) else v}" for name, v in values)
    return shown if status is Status.DECIDED else f"{status} ({shown})" if shown else status
