"""From one price file to a detector for its timeframe. Copy this recipe and edit it.

python scripts/train_timeframe.py EURUSD_1m.csv --timeframe 15m --out run
detect screenshots/ --model run/model.onnx

It takes the options of `detect-train`. Each stage keeps its result in --out, so a killed run carries on.
In a notebook, call `detect.train(prices, "run", recipe=recipe)`.
"""

from detect import Evaluation, Pipeline, train_command


def recipe(pipeline: Pipeline) -> Evaluation:
    # The prices are already read, resampled and split by time: see pipeline.splits.
    pipeline.fit_labeller()  # a GAF CNN learns your marks, or else the rules
    pipeline.draw_dataset()  # ARIMA extends the train split, the CNN labels it, and it is drawn
    return pipeline.train_detector()  # YOLO-LITE learns the pictures, and is scored on real, later bars


if __name__ == "__main__":
    train_command(recipe)
