"""Arrays in, arrays out: no engine and no I/O."""
