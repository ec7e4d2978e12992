"""From what a user asks for, such as "default,doji,mine.toml", to a pattern model."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from toolkit.core.arguments import check_number, check_switches, option, wrong_type
from toolkit.core.errors import UsageError
from toolkit.core.names import name_key
from toolkit.patterns.catalogue import shipped_rules, with_replacements
from toolkit.patterns.descriptions import PatternInfo, infos_named
from toolkit.patterns.figures import FIGURE_INFOS, GOOD_QUALITY, Figures
from toolkit.patterns.pattern_set import Part, PatternSet
from toolkit.patterns.rules.files import read_rule_file
from toolkit.patterns.rules.mistakes import suggestion
from toolkit.patterns.rules.rule import Rule
from toolkit.patterns.rules.ruleset import RuleSet
from toolkit.patterns.structure import STRUCTURE_INFOS, Structure
from toolkit.support.files import PathLike

SETS = ("classic", "candles", "figures", "structure", "default", "all")
FAIR_QUALITY = 0.05  # under this lie three quarters of the shapes, but only one in twenty of an expert's figures
Patterns = PathLike | Iterable[PathLike] | None  # sets, names and rule files: a list, or text with commas


@dataclass(frozen=True)
class Choice:
    """Which patterns to look for, and how strictly."""

    patterns: Patterns = None  # None leaves it to the call, or to the model
    shapes: bool = False  # drop the rules' conditions on what came before
    min_quality: float | None = None  # of figures; None is GOOD_QUALITY for the default set, else FAIR_QUALITY

    def __post_init__(self) -> None:
        check_switches(shapes=self.shapes)
        if self.min_quality is not None:
            check_number("min_quality", self.min_quality, 0, 1)
        if self.patterns is not None:
            object.__setattr__(self, "patterns", _entries(self.patterns))

    @property
    def entries(self) -> tuple[str, ...]:
        return () if self.patterns is None else _entries(self.patterns)

    @property
    def asks_nothing(self) -> bool:
        return self == Choice()

    def files(self) -> list[Path]:
        return [Path(entry).expanduser() for entry in self.entries if _is_file(entry)]


def _entries(patterns: PathLike | Iterable[PathLike]) -> tuple[str, ...]:
    given = [patterns] if isinstance(patterns, str | os.PathLike) else patterns
    if not isinstance(given, Iterable):
        raise wrong_type("patterns", "text such as 'classic,doji,mine.toml', or a list", patterns)
    entries: list[str] = []
    for each in given:
        if not isinstance(each, str | os.PathLike):
            raise wrong_type("patterns", "names of sets and patterns, or paths of rule files", each)
        whole = isinstance(each, os.PathLike) or os.path.isfile(each)  # a file's name may hold a comma
        entries += [os.fspath(each)] if whole else filter(None, map(str.strip, os.fspath(each).split(",")))
    if not entries:
        raise UsageError(f"{option('patterns')} is empty; give a set ({', '.join(SETS)}), a name or a rule file")
    return tuple(entries)


def _is_file(entry: str) -> bool:
    """By its looks, so that a stray file called `all` changes nothing. No name has a dot or a slash."""
    return any(mark in entry for mark in "./\\")


def names_one_pattern(entry: str) -> bool:
    """Rather than a set, a rule file, or several things."""
    return not (name_key(entry) in SETS or "," in entry or _is_file(entry))


@cache
def shipped_infos() -> tuple[PatternInfo, ...]:
    return (*(rule.info for rule in shipped_rules()), *FIGURE_INFOS, *STRUCTURE_INFOS)


def shipped_names(names: Iterable[str]) -> list[str]:
    """The shipped patterns that are among some names, such as a dataset's classes."""
    keys = set(map(name_key, names))
    return [info.name for info in shipped_infos() if info.name in keys]


def _meant(entry: str, infos: Sequence[PatternInfo]) -> list[str]:
    """The names that a set, a name or an alias stands for."""
    key = name_key(entry)
    if key in SETS:
        return [info.name for info in infos if key == "all" or key in info.sets]
    return [info.name for info in infos_named(entry, infos)]


def _unknown(entry: str, names: Iterable[str]) -> UsageError:
    otherwise = f"the sets are {', '.join(SETS)}; `toolkit patterns` lists the names; a rule file ends in .toml"
    return UsageError(f"no pattern is called {entry!r}; {suggestion(entry, [*SETS, *names], otherwise)}")


def _users_rules(choice: Choice) -> list[Rule]:
    rules: dict[str, tuple[Path, Rule]] = {}
    for path in dict.fromkeys(choice.files()):
        for rule in read_rule_file(path):
            if rule.name in rules:
                raise UsageError(f"{rules[rule.name][0]} and {path} both have a rule called {rule.name}; rename one")
            rules[rule.name] = path, rule
    return [rule for _, rule in rules.values()]


def select_patterns(choice: Choice, default: str = "default", only: str | None = None) -> PatternSet:
    """The chosen patterns, in the catalogue's order and then the user's. A user's rule replaces ours of its name.

    `only` narrows them to one name or alias, which need not be among those chosen.
    """
    own = _users_rules(choice)
    rules = with_replacements(shipped_rules(), own)
    ruled = {rule.name for rule in rules}
    infos = [rule.info for rule in rules] + [info for info in shipped_infos() if info.name not in ruled]
    entries = [only] if only else [entry for entry in choice.entries or [default] if not _is_file(entry)]
    wanted = set() if only else {rule.name for rule in own}
    for entry in entries:
        if not (names := _meant(entry, infos)):
            raise _unknown(entry, (info.name for info in infos))
        wanted.update(names)

    figures, structure = (
        [info.name for info in kind if info.name in wanted - ruled] for kind in (FIGURE_INFOS, STRUCTURE_INFOS)
    )
    asked_for = {name for entry in entries if name_key(entry) != "default" for name in _meant(entry, infos)}
    usual_quality = FAIR_QUALITY if asked_for.intersection(figures) else GOOD_QUALITY
    parts: list[Part] = []
    if wanted & ruled:
        parts.append(RuleSet([rule for rule in rules if rule.name in wanted], choice.shapes))
    if figures:
        parts.append(Figures(figures, usual_quality if choice.min_quality is None else choice.min_quality))
    if structure:
        parts.append(Structure(structure))
    return PatternSet(parts)


def chosen_among(choice: Choice, names: Sequence[str], model: str, argument: str = "model") -> tuple[str, ...]:
    """Those of a learnt model's `names` that are chosen. It has no conditions to drop, and cannot follow a rule file."""
    rules = option(argument, "rules")
    for name in ("shapes", "min_quality"):
        if getattr(choice, name):
            raise UsageError(f"{option(name)} goes with the rules, not with the model {model}")
    if choice.files():
        raise UsageError(f"a rule file goes with {rules}; the model {model} finds only what it has learnt")
    if not choice.entries:
        return tuple(names)
    wanted: set[str] = set()
    for entry in choice.entries:
        meant = {name_key(entry), *_meant(entry, shipped_infos())}
        own = [name for name in names if name_key(name) in meant or name_key(entry) == "all"]
        if not own:
            raise UsageError(f"the model {model} has no pattern {entry!r}; {suggestion(entry, names[:40])}")
        wanted.update(own)
    return tuple(name for name in names if name in wanted)
