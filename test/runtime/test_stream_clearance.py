"""Streams keep clear of obstacles, of the arm itself and of the workspace's walls. coal judges."""

import numpy as np
import pytest

from robot_mechanics.errors import InputError
from support import streams
from support.contacts import Judge
from support.streams import Station, bare_scene, with_table

TOP = 0.35  # m


def tool(station):
    return np.array([station.robot.fk(q)[:3, 3] for q in station.q[::10]])


@pytest.mark.once
@pytest.mark.parametrize("seed", [*range(16), 291, 323, 409])
def test_streams_aimed_at_obstacles_touch_nothing(seed):
    assert streams.stream_at_obstacles(seed)[0] == []


@pytest.mark.once
@pytest.mark.parametrize("output", ["effort", "position", "velocity"])
def test_the_tool_stops_above_a_table_slides_along_it_and_backs_out(output):
    scene = with_table("panda", TOP)
    station = Station(output=output, scene=scene)
    start = station.robot.fk(station.robot.home)

    def lead_to(shift, duration):
        pose = start.copy()
        pose[:3, 3] += shift
        station.stream(duration, lambda t: station.arm.target_pose(pose))
        return tool(station)[-1] - start[:3, 3]

    lead_to([0.1, 0.0, -0.4], 2.0)
    assert any("kept clear of 'table'" in each for each in station.arm.warnings)
    gap = min(x for pair, x in Judge(scene).distances(station.q[-1]).items() if "table" in pair)
    assert 0.015 < gap < 0.03
    assert lead_to([0.1, 0.15, -0.4], 3.0)[1] > 0.1
    np.testing.assert_allclose(lead_to([0.0, 0.0, 0.0], 3.0), 0.0, atol=3e-3)
    assert Judge(scene).first_collision(station.q[::2]) is None and not station.broken_limits()


def test_an_arm_that_is_inside_an_obstacle_goes_no_deeper_and_can_leave():
    station = Station(output="position")
    height = tool(station)[0, 2]
    station.arm.configure(scene=with_table("panda", height + 0.01))
    station.stream(0.5, lambda t: station.arm.target_twist([0, 0, -0.1, 0, 0, 0]))
    assert tool(station)[:, 2].min() > height - 1e-3
    station.stream(1.0, lambda t: station.arm.target_twist([0, 0, 0.1, 0, 0, 0]))
    assert tool(station)[-1, 2] > height + 0.08


def test_an_obstacle_that_appears_ahead_of_a_stream_stops_it():
    station, scene = Station(), with_table("panda", TOP)
    down = lambda t: station.arm.target_twist([0.05, 0, -0.2, 0, 0, 0])  # noqa: E731
    station.stream(0.5, down)
    station.arm.configure(scene=scene)
    station.stream(1.5, down)
    assert Judge(scene).first_collision(station.q[::2]) is None
    assert tool(station)[-1, 2] < TOP + 0.1


@pytest.mark.once
def test_the_arm_does_not_fold_into_itself():
    scene = bare_scene("ur5e")
    station = Station("ur5e", scene=scene)
    folded = station.robot.home.copy()
    folded[2] = 3.1
    assert scene.colliding_pair(folded)
    station.stream(2.0, lambda t: station.arm.target_joints(folded))
    assert Judge(scene).first_collision(station.q[::2]) is None
    assert station.q[-1, 2] > 2.5 and "kept clear" in station.arm.warnings[-1]


def test_the_tool_stays_in_the_workspace_and_slides_along_its_wall():
    station = Station(output="position", workspace=[-1, -1, 0.45, 1, 0.2, 1])
    station.stream(2.5, lambda t: station.arm.target_twist([0, 0.1, -0.2, 0, 0, 0]))
    way = tool(station)
    assert way[:, 2].min() > 0.449 and way[:, 1].max() < 0.201
    np.testing.assert_allclose(way[-1, 1:], [0.2, 0.45], atol=2e-3)
    assert "workspace" in station.arm.warnings[-1]


def test_a_single_chunk_into_a_table_ends_before_it_and_says_so():
    scene = with_table("panda", TOP)
    station = Station(scene=scene)
    low = station.robot.home + np.array([0, 1.0, 0, 0, 0, 0, 0])
    station.send_chunk([low], 1.0)
    goal = station.arm._controller.follower.goal
    assert station.rest(5.0) and goal.code != 0 and "table" in goal.message
    assert Judge(scene).first_collision(station.q[::2]) is None


def test_streams_brake_and_are_refused_while_the_scene_is_unknown():
    station = Station(output="position")
    send = lambda t: station.arm.target_joints(v=np.full(7, 0.2))  # noqa: E731
    station.stream(0.3, send)
    station.arm._controller.bar_streams("no scene")
    station.stream(0.3, send)
    assert station.arm.mode == "holding" and "no scene" in station.warnings
    with pytest.raises(InputError, match="no scene"):
        station.send_chunk([station.robot.home], 1.0)
    station.arm.configure(scene=bare_scene("panda"))
    station.stream(0.1, send)
    assert station.arm.mode == "servoing"
