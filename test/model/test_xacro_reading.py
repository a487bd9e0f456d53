import pytest
from numpy.testing import assert_allclose

from robot_mechanics import DescriptionError, InputError, Robot
from robot_mechanics.model.export import simulation_urdf


def xacro(body):
    return f'<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{body}</robot>'


MACRO = xacro("""<xacro:macro name="arm" params="length">
  <link name="base"/><link name="bout_é"/>
  <link name="rod"><visual><geometry>
    <mesh filename="package://arm_description/meshes/rod.stl"/></geometry></visual></link>
  <joint name="turn" type="continuous"><parent link="base"/><child link="rod"/></joint>
  <joint name="end" type="fixed">
    <parent link="rod"/><child link="bout_é"/><origin xyz="${length * 2} 0 0"/></joint>
</xacro:macro>""")
MAIN = xacro("""<xacro:arg name="length" default="0.25"/>
<xacro:include filename="$(find arm_description)/urdf/macro.xacro"/>
<xacro:arm length="$(arg length)"/>""")


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "src" / "checkout-main"
    (folder / "urdf").mkdir(parents=True)
    (folder / "meshes").mkdir()
    (folder / "meshes" / "rod.stl").touch()
    (folder / "package.xml").write_text("<package><name>arm_description</name></package>")
    (folder / "urdf" / "macro.xacro").write_text(MACRO, "utf-8-sig")
    (folder / "urdf" / "arm.urdf.xacro").write_text(MAIN, "utf-8-sig", newline="\r\n")
    return folder


def test_a_file_finds_its_own_package(package):
    robot = Robot.from_urdf(package / "urdf" / "arm.urdf.xacro")
    assert robot.tip == "bout_é"
    assert_allclose(robot.fk([0])[0, 3], 0.5)
    assert str(package / "meshes" / "rod.stl") in simulation_urdf(robot, visuals=True)


def test_text_with_arguments_and_package_paths(package):
    robot = Robot.from_urdf(MAIN, xacro_args={"length": 0.4}, package_paths=[package])
    assert_allclose(Robot.from_urdf(robot.urdf).fk([0])[0, 3], 0.8)


def test_a_package_reference_through_a_sourced_workspace(package, tmp_path, monkeypatch):
    reference = "package://arm_description/urdf/arm.urdf.xacro"
    with pytest.raises(InputError, match="cannot find package://arm_description"):
        Robot.load(reference)
    (tmp_path / "share").mkdir()
    package.rename(tmp_path / "share" / "arm_description")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=":")
    assert_allclose(Robot.load(reference).fk([0])[0, 3], 0.5)


def test_includes_are_relative_to_the_file(package):
    path = package / "urdf" / "relative.xacro"
    path.write_text(MAIN.replace("$(find arm_description)/urdf/", ""))
    assert_allclose(Robot.from_urdf(path).fk([0])[0, 3], 0.5)


def test_a_misspelt_argument_is_refused(package):
    with pytest.raises(DescriptionError, match="no argument lenght; its arguments are: length"):
        Robot.from_urdf(MAIN, xacro_args={"lenght": 0.4}, package_paths=[package])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<link name="${nope}"/>', "nope"),
        ('<link name="$(arg side)"/>', "side"),
        ('<xacro:include filename="$(find lost)/a.xacro"/>', "cannot find the package lost"),
        ('<xacro:include filename="absent.xacro"/>', "absent.xacro"),
        ('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>', "calls itself without end"),
        ('<link name="${9**9**9**9}"/>', "stopped after 4 s"),
        ("""<link name="${'x' * 10**10}"/>""", "limit of 1024 MiB"),
        ("""<link name="${'x' * 10**7}"/>""", "limit of 8 MiB"),
    ],
)
def test_faults_and_endless_files_are_named(body, message, capfd):
    with pytest.raises(DescriptionError, match=message):
        Robot.from_urdf(xacro(body))
    assert capfd.readouterr() == ("", "")
