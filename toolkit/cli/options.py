"""Command-line options that several commands share."""

import functools
import inspect
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TextIO

from typer import Argument, BadParameter, Option

from toolkit.prices.settings import Reading
from toolkit.support.output_file import OutputFile
from toolkit.support.terminal import printable

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

Prices = Annotated[
    list[Path] | None, Argument(help="Price files or folders. Default: the bundled S&P 500 sample.", show_default=False)
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Json = Annotated[Path | None, Option("--json", metavar="FILE", help="Write JSON here; - means stdout.")]
Marks = Annotated[
    Path | None, Option(metavar="FILE", help="Your own patterns: a CSV file with the header start,end,name.")
]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Replace a finished result, or write beside other files. Your own are never replaced."),
]
MinConfidence = Annotated[float, Option(min=0, max=1, metavar="P", help="Report patterns at least this confident.")]
Patterns = Annotated[
    str | None,
    Option(
        "--patterns",
        metavar="LIST",
        help="Sets (classic, candles, figures, structure, default, all), names and rule files, with commas between.",
    ),
]
Shapes = Annotated[
    bool, Option("--shapes", help="Drop the rules' conditions on what came before, as for a small crop.")
]
MinQuality = Annotated[
    float | None,
    Option(
        min=0, max=1, metavar="Q", help="Leave out poorer figures. Default: 0.05; 0.45 in the default set, and to draw."
    ),
]


def _some_jobs(jobs: int | None) -> int | None:
    if jobs is not None and jobs < 1 and jobs != -1:
        raise BadParameter("it must be at least 1")
    return jobs


Jobs = Annotated[int, Option(callback=_some_jobs, help="How many cores to use; -1 means all.")]

_READING = {
    "symbol": "The ticker, file or sheet to take, where there are several.",
    "columns": "For unknown headers: time,open,high,low,close in the file's order (- skips one), or open=NAME,...",
    "date_order": "dmy or mdy, where the dates could be either.",
    "decimal": "The decimal mark, . or , where the numbers could have either.",
    "timeframe": "Resample finer bars: 5m, 15m, 1h, 4h, 1d, 1w, 1mo and so on.",
    "session_start": "Where each day's bins start, as HH:MM. Default: the open, or midnight for 24-hour markets.",
    "timezone": "Bin by this zone's clock, such as America/New_York. Times without a zone count as UTC.",
    "close_stamped": "The file stamps each bar with its end, not its start.",
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's `reading` parameter into one option for each of its fields."""
    signature = inspect.signature(command)
    options = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=(default := getattr(Reading, name)),
            annotation=Annotated[bool if default is False else str | None, Option(f"--{name.replace('_', '-')}", help=text)],
        )
        for name, text in _READING.items()
    ]  # fmt: skip

    @functools.wraps(command)
    def wrapped(**values: Any) -> None:
        command(reading=Reading(**{name: values.pop(name) for name in _READING}), **values)

    parameters = [p for p in signature.parameters.values() if p.name != "reading"] + options
    wrapped.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapped


class TextOutput:
    """Where an option such as --csv goes: a file, which is checked now and appears only when whole; or else stdout."""

    def __init__(self, target: Path | None, suffixes: tuple[str, ...], inputs: Iterable[Path | None]) -> None:
        self.wanted, self.takes_stdout = target is not None, str(target) == "-"
        self._file = OutputFile(target, suffixes, inputs) if target and not self.takes_stdout else None

    @contextmanager
    def stream(self) -> Iterator[TextIO]:
        if self._file is None:
            yield sys.stdout
            return
        with (
            self._file.writing() as aside,
            aside.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as stream,
        ):
            yield stream


class JsonOutput(TextOutput):
    def __init__(self, target: Path | None, inputs: Iterable[Path | None]) -> None:
        super().__init__(target, _JSON_SUFFIXES, inputs)

    def write_lines(self, lines: Iterable[str]) -> None:
        with self.stream() as stream:
            for line in lines:
                stream.write(printable(line) + "\n")

    def write_report(self, report: dict[str, Any]) -> None:
        """Only if --json was given."""
        if self.wanted:
            self.write_lines([json.dumps(report, ensure_ascii=False)])
