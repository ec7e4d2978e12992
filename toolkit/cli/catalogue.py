"""The `toolkit patterns` and `toolkit explain` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from toolkit.cli import options
from toolkit.prices.settings import Reading
from toolkit.support.console import log, say


def patterns(
    name: Annotated[
        str | None, Argument(help="A pattern, to print its rule; or a set or a rule file, to list.", show_default=False)
    ] = None,
    chosen: options.Patterns = None,
) -> None:
    """List the patterns, or print one's rule, to save and edit.

    \b
    Examples:
      toolkit patterns figures
      toolkit patterns hammer > mine.toml
    """
    from toolkit.core.spans import DIRECTION_NAMES
    from toolkit.patterns.selection import Choice, names_one_pattern, select_patterns

    if name and names_one_pattern(name):
        _print_rule(name, chosen)
        return
    infos = select_patterns(Choice(name or chosen), default="all").infos
    width = max(len(info.name) for info in infos)
    for info in infos:  # a line each, which grep can search
        aliases = f" Also: {', '.join(info.aliases)}." if info.aliases else ""
        about = f"{info.description}{aliases}" + (f" Sets: {', '.join(info.sets)}." if info.sets else "")
        say(f"{info.name:<{width}}  {DIRECTION_NAMES[info.direction]:<7}  {about}".rstrip())


def _print_rule(name: str, chosen: str | None) -> None:
    from toolkit.patterns.selection import Choice, select_patterns

    meant = select_patterns(Choice(chosen), only=name)
    if len(meant.names) > 1:
        log.info("%s may mean %s; this is the first", name, " or ".join(meant.names))
    if meant.rules:
        say(*meant.rules[0].to_toml().splitlines())
        return
    info = meant.infos[0]
    say(
        f"# {info.name}: {info.description}",
        "# It is made of swings, not of a fixed number of candles, so it has no rule to edit.",
        f"# To see its conditions: toolkit explain PRICES --at TIME --name {info.name}",
    )


@options.with_reading_options
def explain(
    prices: options.Prices = None,
    at: Annotated[
        str | None, Option(metavar="TIME", help="The pattern's last bar: its time or number. Default: the newest.")
    ] = None,
    name: Annotated[
        str | None, Option(help="A pattern. Default: those found, and the five nearest misses.", show_default=False)
    ] = None,
    patterns: options.Patterns = None,
    shapes: options.Shapes = False,
    min_quality: options.MinQuality = None,
    json_file: options.Json = None,
    reading: Reading = Reading(),
) -> None:
    """Say why a pattern ends on a bar, or why not: each condition, with its numbers.

    \b
    Examples:
      toolkit explain prices.csv --at 2018-12-26
      toolkit explain prices.csv --at 2018-12-26 --name hammer
    """
    from toolkit.api import explaining
    from toolkit.prices.loading import price_files

    inputs: list[Path] = price_files(prices or ()) if json_file else []
    json_output, failures = options.JsonOutput(json_file, inputs), list[str]()
    explanation = explaining.explain(
        prices or (), -1 if at is None else at, name, patterns=patterns, shapes=shapes, min_quality=min_quality,
        reading=reading, failures=failures,
    )  # fmt: skip
    if json_output.wanted:
        json_output.write_lines(explanation.to_pandas().to_json(orient="records", lines=True).splitlines())
    if not json_output.takes_stdout:
        say(*explanation.lines())
    raise Exit(bool(failures))
