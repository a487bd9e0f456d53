"""Operational-space control."""

from robot_mechanics.control.gains import Gain
from robot_mechanics.control.law import BANDWIDTH
from robot_mechanics.control.task_space import TASK_SPACE_GAINS, TaskSpaceLaw


class OperationalSpace(TaskSpaceLaw):
    """``tau = M (a0 + J̄ (x''_d + kd e' + kp e - J' v - J a0)) + C v + G + friction + Jᵀ w``.

    e is the tool's pose error, J̄ = M⁻¹ Jᵀ Λ the dynamically consistent inverse, w the wrench, and
    ``a0 = a_p + posture_kd (v_p - v) + posture_kp (q_p - q)`` follows the posture.

    It assumes rigid joints and a correct model. The tool's error then obeys
    ``e'' + kd e' + kp e = 0``, whatever the posture does. Near a singularity the direction that is
    being lost passes gradually to the posture, so torques stay bounded.
    """

    name = "operational_space"
    gain_table = (
        Gain("kp", BANDWIDTH**2, "Tool acceleration per pose error, base axes, 1/s^2", size=6),
        Gain("kd", 2.0 * BANDWIDTH, "Tool acceleration per twist error, 1/s", size=6),
        *TASK_SPACE_GAINS,
    )
