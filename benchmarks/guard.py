"""How far the tool travels after the controller dies in mid-move, with and without the guard.

The simulator node runs by the wall clock, with noise, delay and lost messages, and keeps the last
torque as ros2_control does. Travel is the tool's greatest distance, within two seconds, from where
it was when the controller was signalled.
"""

import argparse
import signal

import numpy as np
from sensor_msgs.msg import JointState

from benchmarks.timing import report
from robot_mechanics import Robot
from robot_mechanics.ros.conversions import seconds
from support.driver import IMPERFECT, PLAIN, Operator
from support.ros import Graph

SWING = np.array([0.8, 0.4, -0.5, 0.4, 0.6, -0.4, 0.7])
WATCH = 2.0  # s


def run(name: str, number: signal.Signals, timeout: float | None) -> tuple[float, ...]:
    """The tool's speed and travel, the last joint speed, and the least distance to a limit."""
    robot = Robot.bundled(name)
    with Graph(quiet=True) as graph:
        graph.start("simulator", wait=False, robot=name, **IMPERFECT)
        controller = graph.start("controller", wait=False, robot=name, **PLAIN)
        if timeout:
            graph.start("guard", wait=False, robot=name, timeout=timeout, **PLAIN)
        graph.wait_until_ready()
        arm = Operator(graph)
        states = graph.listen(JointState, "simulator/true_states")
        arm.wait(1.0)
        arm.reset()
        arm.send(robot.home + SWING[: robot.dof], 1.5)
        graph.wait_for(lambda: states[-1].position[0] > robot.home[0] + 0.25, "the move", 30.0)
        controller.send_signal(number)
        del states[:-1]
        end = seconds(states[0].header.stamp) + WATCH
        graph.wait_for(lambda: seconds(states[-1].header.stamp) > end)
    q = np.array([state.position for state in states])
    tool = np.array([robot.fk(each)[:3, 3] for each in q])
    return (
        np.linalg.norm(robot.jacobian(q[0])[:3] @ states[0].velocity),
        np.linalg.norm(tool - tool[0], axis=1).max(),
        np.abs(states[-1].velocity).max(),
        np.minimum(q - robot.limits.lower, robot.limits.upper - q).min(),
    )


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_known_args(argv)[0].quick
    cases = [(signal.SIGKILL, None), (signal.SIGKILL, 0.05)]
    if not quick:
        cases += [(signal.SIGSTOP, None), (signal.SIGSTOP, 0.05), (signal.SIGKILL, 0.02)]
    print("robot  signal   guard   tool (m/s)  travel (mm)  final (rad/s)  to a limit (rad)")
    guarded = []
    for name in ["panda"] if quick else ["panda", "ur5e"]:
        for number, timeout in cases:
            speed, travel, final, room = run(name, number, timeout)
            guard = f"{1e3 * timeout:.0f} ms" if timeout else "none"
            print(
                f"{name:<7}{number.name:<9}{guard:<8}{speed:>10.2f}{1e3 * travel:>13.0f}"
                f"{final:>15.3f}{room:>18.3f}",
                flush=True,
            )
            if timeout:
                guarded.append((final, room))
    finals, rooms = zip(*guarded)
    met = [
        report("with the guard: final joint speed (rad/s)", max(finals), at_most=0.05),
        report("with the guard: distance to a limit (rad)", min(rooms), at_least=0.01),
    ]
    return 0 if all(met) else 1
