"""Every error that the package raises on purpose."""


class RobotMechanicsError(Exception):
    """The root of the package's errors."""


class InputError(RobotMechanicsError, ValueError):
    """An argument or a file holds something that cannot be used."""


class DescriptionError(InputError):
    """A robot description is broken, or lacks what the computation needs."""


class SingularityError(RobotMechanicsError):
    """The result does not exist in this configuration."""


class MissingDependencyError(RobotMechanicsError):
    """A library or program is not installed. The message says how to get it."""
