"""What `toolkit` exports: each call reads prices, does one command's work, and returns its result."""
