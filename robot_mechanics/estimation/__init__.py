"""Models from measurements: identification, calibration, degrees of freedom, online estimators."""

from robot_mechanics.estimation.freedom import Mobility, degrees_of_freedom
from robot_mechanics.estimation.identification import Identification, identify, torque_error
from robot_mechanics.estimation.payload import PayloadEstimate, PayloadEstimator
from robot_mechanics.estimation.recording import Recording, read_recording
from robot_mechanics.estimation.wrench import WrenchObserver

__all__ = [
    "Identification",
    "Mobility",
    "PayloadEstimate",
    "PayloadEstimator",
    "Recording",
    "WrenchObserver",
    "degrees_of_freedom",
    "identify",
    "read_recording",
    "torque_error",
]
