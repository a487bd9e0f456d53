"""The controller and the guard without ROS and without a clock: time is always an argument.

Nothing here is public. The ``controller`` and ``guard`` nodes are the way to use it.
"""

__all__: list[str] = []
