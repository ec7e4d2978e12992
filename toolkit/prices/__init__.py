"""Reading, cleaning, resampling and splitting prices."""
