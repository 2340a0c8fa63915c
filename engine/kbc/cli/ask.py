"""`kbc ask`."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kbc.cli.options import AS_FOUND, Json, TableFile, parse_facts
from kbc.cli.terminal import say, say_json, say_table, tell
from kbc.model.spelling import Language
from kbc.model.values import fold, parse_number
from kbc_grammar.diagnostics import KbcError

if TYPE_CHECKING:
    from kbc.workbench.dialogue import Step
    from kbc.workbench.questions import Question
    from kbc.workbench.wording import Wording

_UNKNOWN = ("?", "？", "don't know", "don’t know", "dont know", "unknown", "skip", "不知道")
_BACK = ("<", "back", "返回")
_DONE = ("done", "quit", "完成")
_CHOICES_SHOWN = 30


def ask(
    path: Path, /, *facts: str, lang: Language = "en", json: Json = False, table_file: TableFile = AS_FOUND
) -> int:
    """Reach a decision by the fewest questions.

    Reply with a value, a number, a loose word, or several values with commas between.
    `?` is "don't know", `back` takes the last reply back, and `done` stops.

    Parameters
    ----------
    path
        A knowledge base, a table file or a compiled rules.json.
    facts
        What is known already, as fact=value.
    lang
        The language of the dialogue.
    """
    from kbc.api import open_rules
    from kbc.workbench.wording import Wording

    rules, words = open_rules(path, table_file.reading()), Wording(lang)
    step = rules.ask(parse_facts(facts, rules.base.facts))
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    with redirect_stdout(sys.stderr if json else sys.stdout):
        if step.question:
            say(words("Reply with a value. ? is “don't know”, back takes a reply back, done stops."), "dim")
        step = _converse(step, words)
    if json:
        say_json(step.to_json() | {"given": step.given, "unknown": step.unknown, "asked": step.asked})
    return int(step.status != "decided")


def _converse(step: Step, words: Wording) -> Step:
    while True:
        if step.question:
            _show_question(step, step.question, words)
        else:
            _show_result(step, words)
            if step.products or not step.previous:
                return step
            say(words("Type back to change your last reply, or press Enter to stop."), "dim")
        following = _listen(step, words)
        if following is None:
            if step.question:
                _show_result(step, words)
            return step
        step = following


def _listen(step: Step, words: Wording) -> Step | None:
    """The step that the next usable line leads to, or None to stop. A value's name beats a command's."""
    while True:
        try:
            line = input("> ").strip()
        except EOFError:
            say()
            return None
        if not sys.stdin.isatty():
            say(line)
        question = step.question
        command = (
            ""
            if question and any(fold(line) == fold(choice.value) for choice in question.choices)
            else fold(line)
        )
        if command in _BACK:
            return step.back()
        if command in _DONE or not question:
            return None
        if command in _UNKNOWN:
            return step.skip()
        if line:
            try:
                return step.reply(_meant(line, question))
            except KbcError as error:
                facts = step.interviewer.decider.base.facts
                for problem in error.diagnostics:
                    message, hint = (words.message(text, facts) for text in (problem.message, problem.hint))
                    tell(str(replace(problem, message=message, hint=hint)))


def _meant(line: str, question: Question) -> str | list[str]:
    """A line as a reply: a number of the menu is its choice, and commas part several values."""
    fact, menu = question.fact, _menu(question)
    if fact is None:
        return line.strip("'\"")
    names = {fold(choice.value) for choice in question.choices}
    parts = [part.strip() for part in line.replace("，", ",").split(",")]
    several = (
        len(parts) > 1 and fold(line) not in names and all(fold(p) in names | menu.keys() for p in parts)
    )
    return [menu.get(fold(part), part) for part in parts] if several else menu.get(fold(line), line)


def _menu(question: Question) -> dict[str, str]:
    """A number for each choice, unless a number could be a reply itself."""
    fact, values = question.fact, [choice.value for choice in question.choices]
    if not fact or fact.numeric or fact.open or any(parse_number(value) is not None for value in fact.values):
        return {}
    return {str(number): value for number, value in enumerate(values, 1)}


def _show_question(step: Step, question: Question, words: Wording) -> None:
    fact, name = question.fact, _namer(step, words)
    say()
    for output, values in step.products.items():
        if values and not step.favourite:
            say(f"{name(output)}: {words.listed(values)}", "dim")
    if step.favourite:
        left = words.products(step.products)
        say(
            words("Only {product} is left. Further answers can only confirm it or rule it out.", product=left)
        )
    typed = words.domain(fact) + f" {fact.unit}".rstrip() if fact and fact.numeric else ""
    hint = typed if fact else words("the path of a file")
    say(words("{fact}?", fact=name(question.name).rstrip("?？")) + f"  ({hint})" * bool(hint), "bold")
    if fact:
        numbers = list(_menu(question)) or ["·"] * len(question.choices)
        rows = [
            (number, f"{words.choice(choice)} {_bracketed(words.meaning(fact, choice))}".strip(), "→", leads)
            for number, choice in zip(numbers, question.choices[:_CHOICES_SHOWN], strict=False)
            for leads in [words.products(choice.products)]
        ]
        say_table(rows)
        if len(question.choices) > _CHOICES_SHOWN:
            say("  " + words("and {n} more", n=len(question.choices) - _CHOICES_SHOWN))
    if question.dead:
        say("  " + words("Nothing fits {cell}.", cell=question.dead), "yellow")


def _show_result(step: Step, words: Wording) -> None:
    name = _namer(step, words)
    say()
    if step.status == "decided":
        for output, value in step.answer.values.items():
            say(f"{name(output)} = {words.value(value)}", "green" if output in step.products else None)
        return
    if step.products:
        needs = words.listed(map(name, step.answer.needs))
        say(words("Not settled: it depends on {facts}.", facts=needs), "yellow")
        for output, values in step.products.items():
            say(f"  {name(output)}: {words.listed(values)}")
    else:
        clash = step.status == "conflict"
        say(words("Nothing fits: the rules disagree here.") if clash else words("Nothing fits."), "red")
    for output, given_out in step.fallback.items():
        say(words("As it stands, {output} is {value}.", output=name(output), value=words.value(given_out)))
    for near in step.nearest:
        changes = "; ".join(f"{name(fact)}: {cell}" for fact, cell in near.changes.items())
        say(f"  {name(near.output)} = {near.value}  " + words("with {changes}", changes=changes))


def _namer(step: Step, words: Wording) -> Callable[[str], str]:
    facts = step.interviewer.decider.base.facts
    return lambda name: words.name(facts[name]) if name in facts else name


def _bracketed(text: str) -> str:
    return text and f"({text})"
