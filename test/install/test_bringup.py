"""Which nodes start with which settings; this needs no ROS."""

import pytest

from robot_mechanics.errors import InputError
from robot_mechanics.ros.bringup import parameter_file, simulated_arm, torque_controlled_arm


def test_a_users_file_comes_after_the_defaults_and_the_profile(tmp_path):
    mine = tmp_path / "mine.yaml"
    mine.write_text("/**/controller:\n  ros__parameters:\n    law: slotine_li\n")
    topics = {"joint_states": "fast", "commands": "efforts"}
    plans = torque_controlled_arm({}, profile="ur", files=[parameter_file(str(mine))], **topics)
    for plan in plans:
        assert [file.stem for file in plan.parameter_files] == [plan.name, "ur", "mine"]
    assert [plan.name for plan in plans][-2:] == ["controller", "guard"]


def test_only_lockstep_switches_off_the_watch_for_stale_states():
    def timeouts(lockstep):
        plans = simulated_arm({}, lockstep=lockstep)
        return [p.parameters["state_timeout"] for p in plans if "state_timeout" in p.parameters]

    assert (timeouts(True), timeouts(False)) == ([0.0], [])


def test_a_file_without_ros_parameters_is_refused(tmp_path):
    flat = tmp_path / "flat.yaml"
    flat.write_text("law: slotine_li\n")
    with pytest.raises(InputError, match="ros__parameters"):
        parameter_file(str(flat))


def test_the_controller_managers_example_is_no_profile():
    with pytest.raises(InputError, match="franka"):
        parameter_file("ros2_control", "config/hardware")
