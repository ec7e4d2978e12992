"""The `toolkit` command, and the options that all commands share."""
