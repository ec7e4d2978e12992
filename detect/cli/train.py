"""The `detect-train` command."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from detect.training.yolo.settings import Training
from toolkit.cli import options
from toolkit.core.errors import UsageError, require_extra
from toolkit.prices.settings import Reading
from toolkit.support.console import new_app, run, say
from toolkit.support.tables import print_table

if TYPE_CHECKING:
    from detect.scoring.evaluation import Evaluation
    from detect.training.pipeline import Pipeline

Recipe = Callable[["Pipeline"], "Evaluation"]


def every_stage(pipeline: "Pipeline") -> "Evaluation":
    pipeline.fit_labeller()
    pipeline.draw_dataset()
    return pipeline.train_detector()


def training_command(recipe: Recipe) -> typer.Typer:
    """The command, with `recipe` run on prices."""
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
          detect-train my-dataset --arch yolo26n --epochs 50 --out run
        """
        start_from = ("lite" if arch == "lite" else None) if weights is None else None if weights == "none" else weights
        training = Training(
            arch, preset, epochs, minutes, size, batch, start_from, device, None if jobs < 0 else jobs, seed
        )
        from detect.datasets.dataset import is_dataset

        on_dataset = len(inputs or ()) == 1 and is_dataset((inputs or [])[0])
        if on_dataset and (marks or labeller or count or reading != Reading()):
            raise UsageError("--marks, --labeller, --count and --timeframe go with prices, not with a dataset")
        if marks and labeller:
            raise UsageError("give --marks or --labeller, not both")
        if resume and overwrite:
            raise UsageError("--resume and --overwrite contradict each other")
        if resume and not out.is_dir():
            raise UsageError(f"{out} holds no run to resume")
        require_extra("train")
        from detect.training.pipeline import Pipeline, train_on_dataset

        failures: list[str] = []
        if inputs and on_dataset:
            evaluation = train_on_dataset(inputs[0], out, training, overwrite, resume)
        else:
            with Pipeline(
                inputs or (),
                out,
                reading=reading,
                marks=marks,
                labeller=labeller,
                training=training,
                count=count,
                overwrite=overwrite,
                resume=resume,
            ) as pipeline:
                evaluation, failures = recipe(pipeline), pipeline.failures
        print_table(*evaluation.table())
        say(f"Model: {out / 'model.onnx'}", f"Report: {out / 'report.html'}", evaluation.headline)
        raise typer.Exit(bool(failures or evaluation.summary["skipped"]))

    return app


def main() -> None:
    run(training_command(every_stage))
