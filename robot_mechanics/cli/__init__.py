"""The ``robot-mechanics`` command: one module for each subcommand, listed in ``main``."""

__all__: list[str] = []
