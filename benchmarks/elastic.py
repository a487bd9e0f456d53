"""Link error of an elastic Panda under the flatness law and under rigid computed torque."""

import argparse

import numpy as np
from matplotlib.figure import Figure

from benchmarks.timing import report
from robot_mechanics.control import ComputedTorque
from robot_mechanics.simulation import Sensors
from support.elastic import OnMotorEncoders, flatness_law, rigid_law, track

FLAT = "flatness"
RIGID = "computed torque, motor encoders", "computed torque, link encoders"
SOFT = "flatness, told 20% too little stiffness"


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="changes nothing here")
    parser.add_argument("--plot", metavar="PNG")
    plot = parser.parse_args(argv).plot
    noisy = Sensors(position_noise=1e-5, velocity_noise=1e-3)
    logs = {
        RIGID[0]: track(rigid_law(OnMotorEncoders)),
        RIGID[1]: track(rigid_law(ComputedTorque)),
        FLAT: track(flatness_law()),
        SOFT: track(flatness_law(0.8)),
        "flatness, told 20% too much stiffness": track(flatness_law(1.2)),
        "flatness, backlash not compensated": track(flatness_law(backlash=0.0)),
        "flatness, with noise": track(flatness_law(), noisy),
        "flatness, 2 ms of delay": track(flatness_law(), Sensors(delay=0.002)),
    }
    errors = {name: log.rms_error() for name, log in logs.items()}
    for name, error in errors.items():
        report(f"{name}: rad RMS", error)
    if plot:
        figure = Figure(figsize=(8, 3.8), layout="constrained")
        axes = figure.subplots()
        for name in (*RIGID, SOFT, FLAT):
            axes.semilogy(logs[name].time, 1e3 * np.abs(logs[name].error).max(axis=1), label=name)
        axes.set(xlabel="time (s)", ylabel="largest link error (mrad)", ylim=(1e-3, None))
        axes.grid(alpha=0.3)
        figure.legend(loc="outside upper center", ncols=2, frameon=False)
        figure.savefig(plot, dpi=100)
    ratio = min(errors[name] for name in RIGID) / errors[FLAT]
    return 0 if report("the better computed torque / flatness", ratio, at_least=10) else 1
