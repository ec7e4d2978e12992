"""Everything that trains: a run, YOLO-LITE and the candle finder. Needs the train extra."""
