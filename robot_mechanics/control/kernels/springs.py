"""The flatness law, once the links' torque and its two derivatives are known."""

import math

import numpy as np

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import inline, kernel
from robot_mechanics._kernels.matrices import cholesky, solve_lower, solve_upper

# The rows of the table of settings, which has a column for each joint.
ROWS = range(10)
STIFFNESS, DAMPING, BACKLASH, RAMP, INERTIA, ARMATURE, KP, KD, KV, LINK_WEIGHT = ROWS


@inline
def _twist(joint: Array, s: float, rate: float, change: float) -> tuple[float, float, float]:
    """θ - q and its two derivatives, for the spring torque s and its two."""
    # The damper takes a share: K x + D x' = s, solved as a series in D / K.
    x2 = change / joint[STIFFNESS]
    x1 = (rate - joint[DAMPING] * x2) / joint[STIFFNESS]
    x0 = (s - joint[DAMPING] * x1) / joint[STIFFNESS]
    if joint[BACKLASH] == 0.0:
        return x0, x1, x2
    # The motor waits at the side of the play that will push: (play / 2) tanh(s / ramp).
    side, rate, change = math.tanh(s / joint[RAMP]), rate / joint[RAMP], change / joint[RAMP]
    half = 0.5 * joint[BACKLASH]
    slope = half * (1.0 - side * side)
    return x0 + half * side, x1 + slope * rate, x2 + slope * (change - 2.0 * side * rate * rate)


@kernel
def flat_torque(
    table: Array, M: Array, wanted: Array, rigid: Array, links: Array, motors: Array
) -> tuple[Array, Array]:
    """The torque without friction, and the motors' wanted velocity.

    ``wanted`` has five rows of motion, ``rigid`` its three rows of torque, and ``links`` and
    ``motors`` the measured positions and velocities. M and ``rigid`` include the armature.
    """
    dof = len(M)
    tau, speed, pull, vibration = np.empty(dof), np.empty(dof), np.empty(dof), np.empty(dof)
    both = M.copy()
    for j in range(dof):
        joint, B, rotor = table[:, j], table[INERTIA, j], table[ARMATURE, j]
        s, rate = rigid[0, j] - rotor * wanted[2, j], rigid[1, j] - rotor * wanted[3, j]
        twist = _twist(joint, s, rate, rigid[2, j] - rotor * wanted[4, j])
        speed[j] = wanted[1, j] + twist[1]
        e, e_rate = wanted[0, j] - links[0, j], wanted[1, j] - links[1, j]
        m, m_rate = wanted[0, j] + twist[0] - motors[0, j], speed[j] - motors[1, j]
        blended = m + joint[LINK_WEIGHT] * (e - m)
        tau[j] = s + B * (wanted[2, j] + twist[2] + joint[KP] * blended + joint[KD] * m_rate)
        pull[j] = joint[KP] * e + joint[KD] * e_rate
        vibration[j] = B * joint[KV] * (m_rate - e_rate)
        both[j, j] += B - rotor
    L = cholesky(both)
    solve_lower(L, vibration)
    solve_upper(L, vibration)
    for j in range(dof):
        a = pull[j] + vibration[j]
        tau[j] -= table[ARMATURE, j] * a
        for i in range(dof):
            tau[i] += M[i, j] * a
    return tau, speed
