"""The rule language: TOML files of conditions on a few candles, which are parsed and never executed."""
