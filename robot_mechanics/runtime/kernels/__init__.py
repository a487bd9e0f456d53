"""The control cycle, compiled. Nothing in it allocates, raises, locks or needs Python."""
