"""Computed torque, for the law of that name and for the compiled cycle."""

from robot_mechanics._checks import Array
from robot_mechanics._kernels.compiling import kernel
from robot_mechanics._kernels.matrices import clip

# The rows of the table of gains, which has a column for each joint.
KP, KD, KI, INTEGRAL_LIMIT, GAIN_ROWS = range(5)


@kernel
def computed_torque(
    M: Array,
    bias: Array,
    gains: Array,
    wanted: Array,
    q: Array,
    v: Array,
    dt: float,
    integral: Array,
    tau: Array,
) -> None:
    """tau = M (a_d + kd e' + kp e) + bias + z, once the ``integral`` z has moved on by ``dt``."""
    for i in range(len(tau)):
        torque, rate = bias[i], 0.0
        for j in range(len(tau)):
            error = wanted[0, j] - q[j]
            a = wanted[2, j] + gains[KD, j] * (wanted[1, j] - v[j]) + gains[KP, j] * error
            torque += M[i, j] * a
            rate += M[i, j] * gains[KI, j] * error
        limit = gains[INTEGRAL_LIMIT, i]
        integral[i] = clip(integral[i] + rate * dt, -limit, limit)
        tau[i] = torque + integral[i]
