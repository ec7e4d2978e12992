"""The `detect-train` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from toolkit.cli import options
from toolkit.prices.settings import Reading
from toolkit.support.console import new_app, run, say
from toolkit.support.tables import print_table

if TYPE_CHECKING:
    from detect.training.pipeline import Recipe


def _app(recipe: "Recipe | None") -> typer.Typer:
    app = new_app()

    @app.command(no_args_is_help=True)
    @options.with_reading_options
    def train(
        out: Annotated[Path, Option(metavar="DIR", help="Ends up holding model.onnx and report.html.")],
        inputs: Annotated[
            list[Path] | None,
            Argument(
                metavar="DATASET | PRICES...",
                help="A YOLO dataset, or price files. Default: the bundled sample.",
                show_default=False,
            ),
        ] = None,
        minutes: Annotated[float | None, Option(help="The time budget of the whole run. Default: 8.")] = None,
        epochs: Annotated[int | None, Option(help="Passes over the pictures, in place of a time budget.")] = None,
        marks: options.Marks = None,
        labeller: Annotated[
            str | None, Option(metavar="M", help="Label prices with rules, gaf, talib or a file. Default: fit a CNN.")
        ] = None,
        patterns: options.Patterns = None,
        shapes: options.Shapes = False,
        min_quality: options.MinQuality = None,
        count: Annotated[
            int | None, Option(min=1, help="Pictures to draw from prices. Default: 5,000 for each minute.")
        ] = None,
        arch: Annotated[str, Option(help="lite, fine, published, or an Ultralytics name such as yolo26n.")] = "lite",
        preset: Annotated[str, Option(help="Hyperparameters: fast, or the first paper's: paper.")] = "fast",
        weights: Annotated[
            str | None,
            Option(
                help="Start from lite (the shipped weights), a file, or none. Default: lite for the default architecture."
            ),
        ] = None,
        size: Annotated[
            int | None,
            Option(help="The network's input, in pixels. Default: as drawn; 64 for crops, 640 for screenshots."),
        ] = None,
        batch: Annotated[int | None, Option(help="Default: 64, or 8 for large pictures.")] = None,
        device: Annotated[
            str | None, Option(help="cpu, mps, 0 or 0,1. Default: a GPU if there is one, Apple's too.")
        ] = None,
        jobs: options.Jobs = -1,
        seed: options.Seed = 0,
        resume: Annotated[
            bool, Option("--resume", help="Insist on carrying on a run in DIR. The same command does so anyway.")
        ] = False,
        overwrite: options.Overwrite = False,
        reading: Reading = Reading(),
    ) -> None:
        """Train a pattern detector, on a YOLO dataset or all the way from prices.

        \b
        Examples:
          detect-train EURUSD_1m.csv --timeframe 15m --out run
          detect-train prices.csv --marks marks.csv --out run
          detect-train prices.csv --patterns mine.toml --out run
          detect-train my-dataset --arch yolo26n --epochs 50 --out run
        """
        from detect.training import api, pipeline

        failures: list[str] = []
        trained = api.train(
            inputs or None, out, minutes=minutes, epochs=epochs, marks=marks, labeller=labeller, count=count,
            arch=arch, preset=preset, weights=weights, size=size, batch=batch, device=device, jobs=jobs, seed=seed,
            resume=resume, overwrite=overwrite, recipe=recipe or pipeline.every_stage, reading=reading,
            patterns=patterns, shapes=shapes, min_quality=min_quality, failures=failures,
        )  # fmt: skip
        print_table(*trained.evaluation.table())
        say(f"Model: {trained.model}", f"Report: {trained.report}", trained.evaluation.headline)
        raise typer.Exit(bool(failures or trained.evaluation.summary.skipped))

    return app


def train_command(recipe: "Recipe") -> None:
    """Run `detect-train` on `sys.argv` with a recipe of your own for prices, then exit.

    It takes over the process, so it is for scripts. In a notebook, give the recipe to `detect.train`.

    >>> import detect
    >>> def recipe(pipeline):
    ...     pipeline.fit_labeller()
    ...     pipeline.draw_dataset()
    ...     return pipeline.train_detector()
    >>> if __name__ == "__main__":
    ...     detect.train_command(recipe)
    """
    run(_app(recipe))


def main() -> None:
    run(_app(None))
