"""Models from measurements: identification, calibration, degrees of freedom, online estimators."""

from robot_mechanics.estimation.calibration import Calibration, calibrate
from robot_mechanics.estimation.excitation import Excitation, excite
from robot_mechanics.estimation.freedom import Mobility, degrees_of_freedom
from robot_mechanics.estimation.identification import Identification, identify, torque_error
from robot_mechanics.estimation.measurements import Measurements, read_measurements
from robot_mechanics.estimation.payload import PayloadEstimate, PayloadEstimator
from robot_mechanics.estimation.point_tracks import read_tracks
from robot_mechanics.estimation.recording import Recording, read_recording
from robot_mechanics.estimation.wrench import WrenchObserver

__all__ = [
    "Calibration",
    "Excitation",
    "Identification",
    "Measurements",
    "Mobility",
    "PayloadEstimate",
    "PayloadEstimator",
    "Recording",
    "WrenchObserver",
    "calibrate",
    "degrees_of_freedom",
    "excite",
    "identify",
    "read_measurements",
    "read_recording",
    "read_tracks",
    "torque_error",
]
