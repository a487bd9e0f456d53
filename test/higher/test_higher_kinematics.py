import numpy as np
import pytest
from scipy.integrate import solve_ivp

from robot_mechanics import InputError, Robot, SingularityError
from robot_mechanics.kinematics import joint_derivatives, spatial_derivatives, twist_derivatives
from support.robots import planar_arm, random_robot
from support.series import along, fitted_derivatives, random_motion, round_trip_errors

PANDA, UR5E = Robot.bundled("panda"), Robot.bundled("ur5e")
ORDER = 5
# A fit loses about two digits with each derivative.
TOLERANCE = 1e-12 * 50.0 ** np.arange(ORDER + 1)[:, None]


def about_the_base(robot, q, link, twist):
    return np.r_[twist[:3] + np.cross(robot.fk(q, link)[:3, 3], twist[3:]), twist[3:]]


@pytest.mark.parametrize("robot", [PANDA, random_robot(0, 12), random_robot(1, 12)], ids=repr)
def test_every_links_twist_against_a_fit_of_pinocchio(robot):
    motion = random_motion(robot, np.random.default_rng(0), ORDER + 2)
    spatial = spatial_derivatives(robot, motion)
    assert list(spatial.twists) == robot.link_names
    for link in robot.link_names:

        def twists(t, link=link):
            q, v = along(motion, t)[:2]
            own = robot.jacobian(q, link) @ v
            return own, about_the_base(robot, q, link, own)

        fitted = fitted_derivatives(twists, ORDER)
        assert (np.abs(twist_derivatives(robot, motion, link) - fitted[:, 0]) < TOLERANCE).all()
        assert (np.abs(spatial.twists[link] - fitted[:, 1]) < TOLERANCE).all()


def test_every_joints_screw_against_a_fit_of_the_jacobian():
    robot = random_robot(2, 6, kinds=("revolute", "prismatic"), branching=0)
    motion = random_motion(robot, np.random.default_rng(0), ORDER + 2)

    def columns(t):
        q = along(motion, t)[0]
        return [about_the_base(robot, q, robot.tip, column) for column in robot.jacobian(q).T]

    fitted, screws = fitted_derivatives(columns, ORDER), spatial_derivatives(robot, motion).screws
    for i, joint in enumerate(robot.joint_names):
        assert (np.abs(screws[joint] - fitted[:, i]) < TOLERANCE).all()


def test_a_batch_is_its_states():
    rng = np.random.default_rng(0)
    motions = np.array([random_motion(PANDA, rng, 4) for _ in range(3)])
    twists, spatial = twist_derivatives(PANDA, motions), spatial_derivatives(PANDA, motions)
    for n, motion in enumerate(motions):
        one = spatial_derivatives(PANDA, motion)
        assert np.array_equal(twists[n], twist_derivatives(PANDA, motion))
        assert np.array_equal(spatial.twists["panda_link4"][n], one.twists["panda_link4"])
        assert np.array_equal(spatial.screws["panda_joint7"][n], one.screws["panda_joint7"])


@pytest.mark.parametrize("robot", [UR5E, PANDA], ids=repr)
def test_inverse_then_forward_returns_the_twists(robot):
    assert round_trip_errors(robot, range(200)).max() < 1e-9


def test_six_joints_get_their_own_derivatives_back():
    motion = np.vstack([UR5E.home, np.random.default_rng(0).uniform(-1, 1, (6, 6))])
    found = joint_derivatives(UR5E, motion[0], twist_derivatives(UR5E, motion))
    assert np.abs(found - motion).max() < 1e-9


@pytest.mark.parametrize(
    ("robot", "components", "damping"),
    [
        (PANDA, "all", 0.0),
        (PANDA, "linear", 0.0),
        (PANDA, "all", 0.2),
        (random_robot(4, 12, branching=0), "all", 0.0),
        (planar_arm(0.5, 0.4), "all", 0.1),
    ],
)
def test_the_rows_are_the_derivatives_of_the_path_that_they_integrate_to(
    robot, components, damping
):
    size = 6 if components == "all" else 3
    twists, start = np.random.default_rng(0).uniform(-0.2, 0.2, (4, size)), robot.home + 0.2

    def velocity(t, q):
        J = robot.jacobian(q)[:size]
        return J.T @ np.linalg.solve(J @ J.T + damping**2 * np.eye(size), along(twists, t)[0])

    options = {"method": "DOP853", "rtol": 1e-13, "atol": 1e-13, "dense_output": True}
    past, future = (solve_ivp(velocity, (0, end), start, **options).sol for end in (-0.1, 0.1))
    fitted = fitted_derivatives(lambda t: velocity(t, (past if t < 0 else future)(t)), 3, 0.1, 10)
    found = joint_derivatives(robot, start, twists, components=components, damping=damping)
    assert np.array_equal(found[0], start)
    np.testing.assert_allclose(found[1:], fitted, rtol=1e-5, atol=1e-5)


def test_a_singular_state_is_an_error_or_is_damped():
    twists = np.ones((4, 6))
    with pytest.raises(SingularityError, match="only 5 of 6 directions.*damping"):
        joint_derivatives(UR5E, [0, -1, 1, 0, 0, 0], twists)
    damped = joint_derivatives(UR5E, [0, -1, 1, 0, 0, 0], twists, damping=0.1)
    assert np.linalg.norm(damped[1]) <= np.linalg.norm(twists[0]) / (2 * 0.1)
    with pytest.raises(SingularityError, match="only 2 of 6 directions.*fewer components"):
        joint_derivatives(planar_arm(0.5, 0.4), [0, 1], twists)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: twist_derivatives(PANDA, np.zeros((1, 7))), "2 to 32 rows"),
        (lambda: twist_derivatives(PANDA, np.zeros((2, 7)), "hand"), "unknown frame"),
        (lambda: twist_derivatives(PANDA, np.full((4, 7), 1e200)), "overflow"),
        (lambda: spatial_derivatives(PANDA, np.full((2, 7), np.nan)), r"motion\[0, 0\] is nan"),
        (lambda: joint_derivatives(PANDA, PANDA.home, np.zeros((2, 3))), r"\(rows, 6\)"),
        (lambda: joint_derivatives(PANDA, PANDA.home, np.zeros((1, 2, 6))), r"\(rows, 6\)"),
        (lambda: joint_derivatives(PANDA, PANDA.home, np.zeros((32, 6))), "1 to 31 rows"),
        (lambda: joint_derivatives(PANDA, PANDA.home, np.full((4, 6), 1e200)), "overflow"),
        (lambda: joint_derivatives(PANDA, [0, 1], np.zeros((2, 6))), "q must hold 7"),
        (lambda: joint_derivatives(PANDA, PANDA.home, np.ones((2, 6)), damping=-1), "damping"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
