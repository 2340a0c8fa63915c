"""`kbc compile`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from kbc.cli.options import AS_FOUND, Cluster, Json, TableFile
from kbc.cli.terminal import say, say_json, say_table, tell
from kbc.compiler.pipeline import Compilation, compile_path
from kbc.model.evidence import Evidence
from kbc.model.facts import Fact
from kbc.model.rules import Table
from kbc.model.spelling import Language, spell_outcome, spell_rule
from kbc.origins import RULES_JSON
from kbc.rules import Rules
from kbc.store.compiled import RULES_TEXT
from kbc.store.summary import rule_remark
from kbc_grammar.diagnostics import KbcError, counted, listed, width

_LISTED = 10
_RULES_SHOWN = 200
_ALIGNED = 88


def compile(
    path: Path,
    /,
    *,
    out: Path | None = None,
    prune: bool = False,
    fresh: bool = False,
    check: bool = False,
    watch: bool = False,
    lang: Literal["en", "zh"] | None = None,
    cluster: Cluster = None,
    json: Json = False,
    table_file: TableFile = AS_FOUND,
) -> int:
    """Find the core, the reducts and the rules, and save them.

    Rules that were compiled before stay as they are wherever they still hold.

    Parameters
    ----------
    path
        A knowledge base, or a table file whose last column is the decision.
    out
        The folder for rules.json and rules.txt. For a knowledge base it is compiled/ by default.
    prune
        Learn a short ordered list that is right on new cases, instead of lossless rules.
    fresh
        Start over, and keep none of the earlier rules.
    check
        Write nothing, and exit with 1 if the saved rules are stale.
    watch
        Compile again whenever a source is saved, until Ctrl-C.
    lang
        The language of the rules. Chinese uses the facts' labels.
    """
    if cluster:
        from kbc.cluster.workers import lending

        with lending(cluster):
            options = {"prune": prune, "fresh": fresh, "check": check, "watch": watch, "json": json}
            return compile(path, out=out, lang=lang, table_file=table_file, cluster=None, **options)
    if watch and check:
        raise KbcError("--watch saves the rules, and --check must not", hint="give one of the two")
    if watch:
        from kbc.cli.watch import keep_compiling

        return keep_compiling(path, table_file.reading(), out, prune, fresh, lang or "en", json)
    if check:
        return _check(compile_path(path, table_file.reading(), out, prune or None, fresh, lang), json)
    compilation = compile_path(path, table_file.reading(), out, prune, fresh, lang or "en")
    compilation.write()
    if json:
        say_json(document(compilation, lang or "en"))
    else:
        show(compilation, lang or "en")
    return 0


def document(compilation: Compilation, lang: Language = "en") -> dict[str, object]:
    updates = {name: update.to_json(lang) for name, update in compilation.updates.items()}
    return {**Rules(compilation.compiled).to_json(lang), "updates": updates}


def _check(compilation: Compilation, json: bool) -> int:
    if compilation.folder is None:
        raise KbcError("a lone table has no compiled rules to check", hint="name their folder with --out")
    compilation.refuse_conflicts()
    stale = [str(file) for file in compilation.compiled.outdated(compilation.folder)]
    if json:
        say_json({"stale": bool(stale), "files": stale})
    elif stale:
        say(f"stale: {listed(stale)}\n`kbc compile` brings the rules up to date", "red")
    else:
        say(f"{compilation.folder} is up to date", "green")
    return int(bool(stale))


def show(compilation: Compilation, lang: Language = "en") -> None:
    """Print each table, then what changed."""
    facts, folder = compilation.base.facts, compilation.folder
    for table in compilation.base.tables:
        if table.evidence:
            _show_evidence(facts, table, table.evidence, lang)
        else:
            say(f"{table.name}: a policy of {counted(len(table.rules), 'rule')}", "bold")
        _show_rules(facts, table, lang, _RULES_SHOWN if folder else len(table.rules))
    for update in compilation.updates.values():
        from kbc.cli.updates import show_update

        show_update(update, lang)
    tell(f"saved {folder / RULES_JSON} and {RULES_TEXT}" if folder else "to save these rules, give --out DIR")


def _show_evidence(facts: Mapping[str, Fact], table: Table, evidence: Evidence, lang: Language) -> None:
    def braced(names: Sequence[str]) -> str:
        return "{" + ", ".join(facts[name].label or name if lang == "zh" else name for name in names) + "}"

    def headed(title: str, lines: list[str], total: int, more: str = "") -> list[tuple[str, str]]:
        rest = [f"and {total - _LISTED:,} more{more}"] if total > _LISTED else []
        return [(title * (not place), line) for place, line in enumerate(lines[:_LISTED] + rest)]

    def reducts(title: str, found: Sequence[Sequence[str]], complete: bool) -> list[tuple[str, str]]:
        rows = headed(title, [braced(reduct) for reduct in found[:_LISTED]], len(found))
        return rows + [("", "the list is incomplete: there are too many to find them all")] * (not complete)

    say(f"{table.name}: {counted(evidence.count, 'case')}, {counted(len(table.inputs), 'fact')}", "bold")
    rows = [("core", braced(evidence.core)), *reducts("reducts", evidence.reducts, evidence.complete)]
    if evidence.beta_reducts:
        rows += reducts(
            f"β-reducts at {evidence.settings.precision}", evidence.beta_reducts, evidence.beta_complete
        )
    if lang == "zh":
        rows = [({"core": "核", "reducts": "约简"}.get(title, title), line) for title, line in rows]
    contradictions = [
        found.spelled(lambda outcome: spell_outcome(facts, table, outcome, lang))
        for found in evidence.contradictions[:_LISTED]
    ]
    rows += headed("contradictions", contradictions, evidence.contradicted)
    if evidence.outvoted:
        rows.append(("outvoted", f"line{'s' * (len(evidence.outvoted) > 1)} {listed(evidence.outvoted, 30)}"))
    say_table(rows)


def _show_rules(facts: Mapping[str, Fact], table: Table, lang: Language, most: int) -> None:
    texts = [spell_rule(facts, table, rule, lang) for rule in table.rules[:most]]
    room = max((width(text) for text in texts if width(text) <= _ALIGNED), default=0)
    say(f"\nHIT {table.hit}")
    for text, rule in zip(texts, table.rules, strict=False):
        say(f"{text}{' ' * (room - width(text))}  # {rule_remark(table, rule, lang)}")
    if len(table.rules) > most:
        say(f"# and {len(table.rules) - most:,} more in {RULES_TEXT}")
    say()
