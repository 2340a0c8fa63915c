"""`kbc decide`."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kbc.api import open_rules
from kbc.cli.answers import show_answer, show_detour
from kbc.cli.options import AS_FOUND, Cluster, Json, TableFile, parse_facts
from kbc.cli.terminal import say, say_json, tell
from kbc.model.knowledge import Reading
from kbc.model.rules import Status
from kbc.rules import Rules
from kbc.runtime.explain import explain
from kbc.tables.formats import is_lone_table
from kbc_grammar.diagnostics import KbcError, Span, counted

if TYPE_CHECKING:
    from kbc.runtime.files import Job


def decide(
    path: Path,
    /,
    *facts: str,
    cases: Path | None = None,
    out: Path | None = None,
    assume: bool = False,
    why_not: str | None = None,
    cluster: Cluster = None,
    lang: Literal["en", "zh"] = "en",
    json: Json = False,
    table_file: TableFile = AS_FOUND,
) -> int:
    """Decide one input and give the reasons, or decide every row of a file.

    A fact that is left out is not known, and is never guessed. The exit code is 1 unless all is decided.

    Parameters
    ----------
    path
        A knowledge base, a table of cases, or a rules.json.
    facts
        What is known, as fact=value. With --cases, it holds for every row.
    cases
        A table file, or a folder of Parquet files, with a row for each input.
    out
        Where the rows go, with their outputs and status. Without it they are printed as CSV.
    assume
        Allow values for facts that a table decides or a source reads.
    why_not
        As output=value: also show the fewest changes of facts that would give that value.
    lang
        The language of the rules that are shown. Chinese uses the facts' labels.
    """
    reading = table_file.reading()
    if cases is None and (out or cluster):
        raise KbcError(f"--{'out' if out else 'cluster'} goes with --cases", hint="name the rows to decide")
    if cases and why_not:
        raise KbcError("--why-not goes with one input, not with --cases")
    # The options for reading a table file go to the rows to decide, and to PATH where they fit it.
    own = reading if cases is None or is_lone_table(path) else Reading(reading.decides)
    rules = open_rules(path, own)
    given = parse_facts(facts, [*rules.base.facts, *(source.input for source in rules.base.sources)])
    if cases is None:
        return _decide_one(rules, given, assume, why_not, lang, json)
    from kbc.cluster.workers import lending
    from kbc.runtime.files import Job

    if out and out.exists() and any(file.exists() and out.samefile(file) for file in rules.files):
        raise KbcError(
            "the output would replace a source of the rules", Span(str(out)), "give --out another name"
        )
    part = out and out.suffix.lower() in ("", ".parquet") and out.resolve()
    if part and any(part.is_relative_to(file.resolve()) for file in rules.files):
        hint = "give --out a place outside their folder"
        raise KbcError("the output would become a part of the rules' cases", Span(str(out)), hint)
    with lending(cluster):
        return _decide_rows(Job(rules.decider, reading, given, assume), cases, out, json)


def _decide_one(
    rules: Rules,
    given: Mapping[str, str],
    assume: bool,
    wish: str | None,
    lang: Literal["en", "zh"],
    json: bool,
) -> int:
    answer = rules.decide(given, assume=assume)
    reasons, facts = explain(rules.decider, given, answer), rules.base.facts
    document = {**answer.to_json(), "tables": [reason.to_json(facts, lang) for reason in reasons]}
    if not json:
        show_answer(rules.base, answer, reasons, lang)
    if wish and answer.status is not Status.INVALID:
        from kbc.analysis.why_not import why_not

        ((output, value),) = parse_facts([wish], facts).items()
        detour = why_not(rules.decider, given, output, value, assume=assume, open_paths=True)
        document["why_not"] = detour and detour.to_json(facts)
        if not json:
            show_detour(rules.base, f"{output} = {value}", detour, lang)
    if json:
        say_json(document)
    return int(answer.status is not Status.DECIDED)


def _decide_rows(job: Job, cases: Path, out: Path | None, json: bool) -> int:
    from kbc.runtime.files import Tally, decide_file, decided_rows
    from kbc.tables.writing import write_delimited

    if out:
        tally = decide_file(job, cases, out)
    elif json or cases.is_dir():
        hint = "with --json, standard output holds the counts" if json else "give --out a folder"
        raise KbcError("--out must say where the decided rows go", hint=hint)
    else:
        tally = Tally()
        sys.stdout.flush()
        write_delimited(sys.stdout.buffer, decided_rows(job, cases, tally)[1])
    counts, total = tally.statuses, tally.statuses.total()
    if json:
        say_json({**tally.to_json(), "out": str(out)})
    else:
        shares = ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])
        lines = [counted(total, "row") + f": {shares}" * bool(shares), *(f"  {why}" for why in tally.reasons)]
        if rest := counts[Status.INVALID] - len(tally.reasons):
            lines.append(f"  and {rest:,} more")
        (say if out else tell)("\n".join(lines + [f"saved {out}"] * bool(out)))
    return int(counts[Status.DECIDED] < total)
