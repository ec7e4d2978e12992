"""Reading rule files. docs/rules.md describes them."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from toolkit.core.arguments import check_path, wrong_type
from toolkit.core.errors import InputError, cause_of
from toolkit.core.names import name_key
from toolkit.patterns.descriptions import PatternInfo
from toolkit.patterns.rules import fields
from toolkit.patterns.rules.expressions import LETTERS, shifted
from toolkit.patterns.rules.mistakes import Mistake, line_of, quoted, suggestion, toml_mistake
from toolkit.patterns.rules.rule import VERSION, Clause, Rule, mirrored_clause, mirrored_words
from toolkit.patterns.rules.wording import shifted_name
from toolkit.support.files import PathLike, read_text

MAX_FILE = 200_000  # characters
MAX_LINE = 2_000  # TOML's parser takes time by the square of a key's length
MAX_RULES = 500
MAX_CLAUSES = 60
_RESERVED = (*fields.SETS, "figures", "all")  # --patterns takes sets and names alike
_PLACED = re.compile(r"([^(]*)\( ?([a-z]) ?\)")  # "doji(b)"


@dataclass
class Scope:
    """The rules and shared conditions that a file may name."""

    clauses: dict[str, tuple[Clause, ...]] = field(default_factory=dict)
    rules: set[str] = field(default_factory=set)  # which of those names are rules

    def copy(self) -> Scope:
        return Scope(dict(self.clauses), set(self.rules))


def read_rule_file(path: PathLike) -> list[Rule]:
    """The rules in a TOML file, each followed by its twin. A mistake raises InputError, with its line.

    >>> _ = Path("mine.toml").write_text('[up]\\ndirection = "bullish"\\ncandles = 1\\nwhen = ["a.rise > R"]')
    >>> [rule.name for rule in read_rule_file("mine.toml")]
    ['up']
    """
    check_path("path", path)
    try:
        text = read_text(Path(path))
    except (OSError, EOFError, InputError) as error:
        raise InputError(f"{path}: {cause_of(error)}") from None
    return parse_rules(text, str(path))


def parse_rules(text: str, origin: str = "rules") -> list[Rule]:
    """The rules in the `text` of a rule file, each followed by its twin. Messages call the file `origin`.

    >>> rules = parse_rules('''
    ... [big_rise]
    ... direction = "bullish"
    ... twin = "big_fall"
    ... candles = 1
    ... when = ["a.rise >= 2 * R"]''')
    >>> [(rule.name, rule.clauses[0].text) for rule in rules]
    [('big_rise', 'a.rise >= 2 * R'), ('big_fall', 'a.fall >= 2 * R')]
    """
    from toolkit.patterns.catalogue import shipped_scope  # which is itself read by this module

    if not isinstance(text, str):
        raise wrong_type("text", "the text of a rule file", text)
    return parse_in_scope(text, origin, shipped_scope().copy())


def parse_in_scope(text: str, origin: str, scope: Scope) -> list[Rule]:
    """What the file defines is added to `scope`."""
    text = re.sub(r"\r\n?", "\n", text.lstrip("\ufeff")).replace("\xa0", " ")
    document = _document(text, origin)

    @contextmanager
    def within(table: str | None) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            raise InputError(f"{origin}, line {line_of(text, table, mistake.near)}: {mistake}") from None

    with within(None):
        _check_version(document.pop("version", VERSION))
        precedence = fields.texts("precedence", document.pop("precedence", []))
    shared = document.pop("shared", {})
    if not isinstance(shared, dict):
        with within("shared"):
            raise Mistake("`shared` holds tables of conditions; start each with a line such as `[shared.tall]`")
    for name, conditions in shared.items():
        with within(name):
            scope.clauses[fields.checked_name(name)] = tuple(fields.clauses(conditions))
    rules: dict[str, Rule] = {}
    for name, table in document.items():
        with within(name):
            for rule in _rules(name, table, scope):
                _check_name(rule, rules)
                rules[rule.name], scope.clauses[rule.name] = rule, rule.clauses
    scope.rules.update(rules)
    with within(None):
        if not rules:
            raise Mistake("it holds no rules; start one with a line such as `[my_pattern]`")
        return _ranked(list(rules.values()), precedence, scope)


def _document(text: str, origin: str) -> dict[str, Any]:
    if len(text) > MAX_FILE:
        raise InputError(f"{origin}: it is over the limit of {MAX_FILE:,} characters for a rule file; split it")
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > MAX_LINE:
            raise InputError(f"{origin}, line {number}: it is over the limit of {MAX_LINE:,} characters; split it")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        number, problem = toml_mistake(text, error)
        raise InputError(f"{origin}, line {number}: {problem}") from None


def _check_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise Mistake(f"`version` must be a whole number; write `version = {VERSION}`", "version")
    if version > VERSION:
        raise Mistake(f"it is for a newer Candlesight; this one reads version {VERSION}, so upgrade it", "version")


def _check_name(rule: Rule, earlier: dict[str, Rule]) -> None:
    if rule.name in earlier:
        raise Mistake(f"there are two rules called `{rule.name}`; rename one", rule.name)
    if rule.name in _RESERVED:
        raise Mistake(f"`{rule.name}` is the name of a set of patterns; choose another", rule.name)
    if len(earlier) >= MAX_RULES:
        raise Mistake(f"the file is over the limit of {MAX_RULES} rules; split it")


def _rules(heading: str, table: object, scope: Scope) -> list[Rule]:
    """A table's rule, and its twin if it has one."""
    if isinstance(table, list) and table and isinstance(table[0], dict):
        raise Mistake(f"a rule's name takes single brackets; did you mean {quoted(f'[{heading}]')}?")
    if not isinstance(table, dict):
        advice = suggestion(heading, ("version", "precedence"), "put a line such as `[my_pattern]` above it")
        raise Mistake(f"{quoted(heading)} stands outside any rule; {advice}")
    name, given = fields.checked_name(heading), fields.Fields(table)
    direction, length = given.direction(), given.length()
    clauses = _clauses(given, length, scope)
    description, both = given.text("description"), given.names("shared_aliases")
    info = PatternInfo(name, direction, description, given.names("aliases") + both, given.sets())
    if not given.text("twin"):
        return [Rule(info, length, clauses)]
    twin = fields.checked_name(given.text("twin"), "twin")
    twin_info = PatternInfo(
        twin, -direction, mirrored_words(description), given.names("twin_aliases") + both, info.sets
    )
    twin_clauses = _distinct([mirrored_clause(clause) for clause in clauses])
    return [Rule(info, length, clauses, twin=twin), Rule(twin_info, length, twin_clauses, twin=name)]


def _clauses(given: fields.Fields, length: int, scope: Scope) -> tuple[Clause, ...]:
    used, own = given.texts("use"), given.clauses()
    if len(used) + len(own) > MAX_CLAUSES:
        raise Mistake(f"it is over the limit of {MAX_CLAUSES} conditions; remove some")
    for clause in own:
        if (needed := _candles_in(clause)) > length:
            problem = f"{quoted(clause.text)} mentions `{LETTERS[needed - 1]}`, but `candles = {length}`"
            advice = f"did you mean `candles = {needed}`? They are named from `a`, oldest first"
            raise Mistake(f"{problem} ends at `{LETTERS[length - 1]}`; {advice}", clause.text)
    borrowed = _distinct([clause for entry in used for clause in _used(entry, length, scope)])
    # One of its own takes the place of a borrowed one of that name: that is how a rule varies another.
    clauses = tuple({clause.name: clause for clause in (*borrowed, *_distinct(own))}.values())
    if not clauses:
        raise Mistake('it has no conditions; add a line such as `when = ["a.body >= R"]`')
    if len(clauses) > MAX_CLAUSES:
        raise Mistake(f"with those that it uses, it is over the limit of {MAX_CLAUSES} conditions; remove some")
    return clauses


def _candles_in(clause: Clause) -> int:
    return max((LETTERS.index(name) + 1 for name in clause.test.names if len(name) == 1 and name != "R"), default=0)


def _used(entry: str, length: int, scope: Scope) -> list[Clause]:
    """The clauses that an entry of `use` brings in."""
    placed = _PLACED.fullmatch(entry)
    name, letter = placed.groups() if placed else (entry, None)
    clauses = scope.clauses.get(name_key(name))
    if clauses is None:
        advice = suggestion(name, scope.clauses, "name a shipped rule, a rule above this one, or a [shared.name]")
        raise Mistake(f"there is no {quoted(name)} to use; {advice}", "use", entry)
    start = LETTERS.index(letter or "a")
    if start + max(map(_candles_in, clauses), default=0) > length:
        raise Mistake(f"{quoted(entry)} needs more candles than {length}; raise `candles`", "use", entry)
    if letter is None:
        return list(clauses)
    return [clause.rewritten(shifted(clause.test, start), shifted_name(clause.name, start)) for clause in clauses]


def _distinct(clauses: list[Clause]) -> tuple[Clause, ...]:
    """Each once, and under a name of its own."""
    named: dict[str, Clause] = {}
    for clause in clauses:
        if named.setdefault(clause.name, clause).text != clause.text:
            name = f"{clause.name} ({clause.text})"
            named[name] = clause._replace(name=name)
    return tuple(named.values())


def _ranked(rules: list[Rule], precedence: list[str], scope: Scope) -> list[Rule]:
    for name in precedence:
        if name_key(name) not in scope.rules:
            advice = suggestion(name, sorted(scope.rules), "name a shipped rule, or one in this file")
            raise Mistake(f"there is no rule called {quoted(name)}; {advice}", "precedence", name)
    order = tuple(dict.fromkeys(map(name_key, precedence)))
    rivals = tuple(rule for rule in rules if rule.name in order)
    return [replace(rule, precedence=order, rivals=rivals) if rule.name in order else rule for rule in rules]
