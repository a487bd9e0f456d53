"""A flag for signal handlers."""


class Latch:
    """Once set, stays set. ``threading.Event`` has a lock, on which a second signal deadlocks."""

    def __init__(self) -> None:
        self._is_set = False

    def set(self) -> None:
        self._is_set = True

    def is_set(self) -> bool:
        return self._is_set
