"""What each law's step costs in calls of pin.rnea, and how well the laws do against MuJoCo."""

import argparse
from functools import partial

import numpy as np
import pinocchio as pin

from benchmarks.timing import per_call, report
from robot_mechanics import Robot
from robot_mechanics.control import (
    CartesianImpedance,
    ComputedTorque,
    Flatness,
    GravityCompensation,
    JointReference,
    ModelPredictive,
    OperationalSpace,
    Servo,
    SlotineLi,
    ToolReference,
)
from robot_mechanics.estimation import PayloadEstimator, WrenchObserver
from robot_mechanics.simulation import BuiltinPlant, simulate
from support import scenarios
from support.plants import MujocoPlant
from support.scenarios import NOISY, PAYLOAD, track, waves

MOST_RNEA_CALLS = 40
DT = 1e-3
STEPS = 300


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer rounds, and only the costs")
    quick = parser.parse_args(argv).quick
    robots = Robot.bundled("panda"), Robot.bundled("ur5e")
    met = []
    for robot in robots:
        print(f"\n{robot.name}: CPU time of one step / pin.rnea")
        met += costs(robot, 3 if quick else 15)
    for robot in () if quick else robots:
        print(f"\n{robot.name}: against MuJoCo")
        for check in (tracking, untold_payload, task_space, saturation):
            met += check(robot)
    return 0 if all(met) else 1


def replay(law, convert=lambda reference: reference):
    """Repeats a noisy run with an untold load, so that integrals and estimates have work to do."""
    robot, steps = law.robot, []
    plant, motion = BuiltinPlant(robot), waves(robot)
    plant.set_payload(*PAYLOAD)

    def note(plant, q, v):
        steps.append((q, v, convert(motion(plant.time)), DT))

    driver = law if isinstance(law, SlotineLi) else ComputedTorque(robot)
    simulate(plant, driver, motion, duration=STEPS * DT, sensors=NOISY, on_step=note)

    def run():
        law.reset()
        for step in steps:
            if law.needs_motor_state:
                law.set_motor_state(step[0], step[1])
            law.step(*step)

    return run


def repeat(call):
    def run():
        for _ in range(STEPS):
            call()

    return run


def costs(robot: Robot, rounds: int) -> list[bool]:
    model = pin.buildModelFromXML(robot.urdf)
    now = waves(robot)(0.5)
    q, v, a = now.q, now.v, now.a

    def at_tool(reference):
        J = robot.jacobian(reference.q)
        return ToolReference(robot.fk(reference.q), J @ reference.v, J @ reference.a, reference)

    move, limit = scenarios.saturating_move(robot)
    brisk = JointReference.along(move, 0.55)
    predict = partial(ModelPredictive(robot, torque_limit=limit).step, brisk.q, brisk.v, brisk)
    predict(1.0)
    servo, twist = Servo(robot), np.full(6, 0.02)

    def stream():
        servo.reset(robot.home)
        for _ in range(STEPS):
            servo.set_twist(twist)
            servo.step(DT)

    steps = {
        "computed_torque": replay(ComputedTorque(robot)),
        "computed_torque, integral action": replay(ComputedTorque(robot, ki=8000)),
        "slotine_li, payload": replay(SlotineLi(robot)),
        "slotine_li, links": replay(SlotineLi(robot, adapt="links")),
        "operational_space": replay(OperationalSpace(robot)),
        "operational_space, ToolReference": replay(OperationalSpace(robot), at_tool),
        "cartesian_impedance": replay(CartesianImpedance(robot)),
        "cartesian_impedance, ToolReference": replay(CartesianImpedance(robot), at_tool),
        "gravity_compensation": replay(GravityCompensation(robot)),
        "flatness": replay(Flatness(robot, stiffness=5000, motor_inertia=0.2)),
        # No time passes, so no plan falls due.
        "model_predictive, between plans": repeat(partial(predict, 0.0)),
        "servo": stream,
    }
    torque = robot.inverse_dynamics(q, v, a)
    others = {
        kind.__name__: repeat(partial(kind(robot).update, q, v, torque, DT))
        for kind in (PayloadEstimator, WrenchObserver)
    }
    rnea = repeat(partial(pin.rnea, model, model.createData(), q, v, a))
    cost = per_call(steps | others | {"rnea": rnea, "plan": partial(predict, 0.02)}, rounds=rounds)
    cost["model_predictive, one plan"] = STEPS * cost.pop("plan")
    peer = cost.pop("rnea")
    return [
        report(
            f"{name} ({1e6 * seconds / STEPS:.1f} µs)",
            round(seconds / peer, 1),
            at_most=MOST_RNEA_CALLS if name in steps else None,
        )
        for name, seconds in cost.items()
    ]


def tracking(robot: Robot) -> list[bool]:
    met = []
    for kind in (ComputedTorque, SlotineLi, OperationalSpace, CartesianImpedance):
        error = track(kind(robot), waves(robot), 4.0).rms_error()
        bound = 1e-4 if kind is ComputedTorque else None
        met.append(report(f"correct model, {kind.name}: rad RMS", error, at_most=bound))
    return met


def untold_payload(robot: Robot) -> list[bool]:
    def error(law, sensors=None):
        return track(law, waves(robot), 20.0, payload=PAYLOAD, sensors=sensors).rms_error(15.0)

    law = SlotineLi(robot)
    fixed, adaptive = error(ComputedTorque(robot)), error(law)
    report("untold 2 kg, 15 to 20 s, computed_torque: rad RMS", fixed)
    report("  with ki = 8000", error(ComputedTorque(robot, ki=8000)))
    target = 1e-3 if robot.name == "panda" else None
    met = [
        report("  slotine_li", adaptive, at_most=target),
        report("  slotine_li, with noise", error(SlotineLi(robot), NOISY), at_most=target),
        report("  computed_torque / slotine_li", fixed / adaptive, at_least=10),
    ]
    report("  slotine_li's mass, kg", law.payload.mass)
    estimator = PayloadEstimator(robot)
    scenarios.observe(robot, MujocoPlant(robot, payload=PAYLOAD), estimator, 3.0, sensors=NOISY)
    label, mass = "  PayloadEstimator's mass after 3 s with noise, kg", estimator.estimate().mass
    return [*met, report(label, mass, at_least=1.96, at_most=2.04)]


def task_space(robot: Robot) -> list[bool]:
    error, path = scenarios.circle(OperationalSpace(robot), swing=0.5)
    met = [report("circle, operational_space: largest error, mm", 1e3 * error, at_most=0.5)]
    if robot.dof > 6:
        _, calm = scenarios.circle(OperationalSpace(robot), swing=0.0)
        report("  the posture's swing of joint 3, rad", np.ptp((path - calm)[:, 2]))
    stiffness, wrench = scenarios.STIFFNESS, scenarios.WRENCH
    moved = scenarios.deflection(CartesianImpedance(robot, stiffness=stiffness), wrench)
    law = CartesianImpedance(robot)
    forces = scenarios.press(law, MujocoPlant(robot))
    touching = forces > 0.0
    force_error = np.abs(forces[-500:] / (0.02 * law.gains["stiffness"][2]) - 1).max()
    deflection_error = np.abs(moved * stiffness / wrench - 1).max()
    report(
        "plane, cartesian_impedance: last moment out of contact, s",
        DT * (~touching).nonzero()[0][-1],
    )
    return [
        *met,
        report("  steady force against K x, % off", 100 * force_error, at_most=2),
        report("deflection against F / K, worst axis, % off", 100 * deflection_error, at_most=2),
    ]


def saturation(robot: Robot) -> list[bool]:
    move, limit = scenarios.saturating_move(robot)
    plain = track(ComputedTorque(robot, torque_limit=limit), move, 1.6).rms_error()
    log, peak = scenarios.unclipped_peak(ModelPredictive(robot, torque_limit=limit), move, 1.6)
    report("low torque limits, computed_torque: rad RMS", plain)
    report("  model_predictive: largest torque before the clip / limit", peak)
    return [
        report("  largest torque / limit", (np.abs(log.torque) / limit).max(), at_most=1),
        report("  rad RMS", log.rms_error(), at_most=plain),
    ]
