"""The browser view in headless Chromium, commanding a simulated arm over real ROS."""

import http.client
import http.server
import io
import itertools
import os
import re
import shutil
import signal
import socket
import threading

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("viser")
pytest.importorskip("playwright")

import viser
from matplotlib.image import imread
from playwright.sync_api import expect, sync_playwright
from robot_mechanics_interfaces.msg import ControllerState

from robot_mechanics import Robot
from robot_mechanics.ros.conversions import seconds
from robot_mechanics.viewer.plots import Plots
from robot_mechanics.viewer.wording import sentence
from support.ros import CONFIG, TIMEOUT, Graph

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
pytestmark = [pytest.mark.ros, pytest.mark.browser]

PANDA = Robot.bundled("panda")
FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"]
CONNECT = """([address, protocol]) => new Promise(done => {
    const socket = new WebSocket(address, protocol);
    socket.onopen = () => { done(true); socket.close(); };
    socket.onerror = () => done(false);
})"""
# A controller whose law changes find no compiled code. It starts from the usual cache itself.
COLD_CONTROLLER = """
import os, sys
from robot_mechanics.ros.controller import node
os.environ["NUMBA_CACHE_DIR"] = os.path.dirname(__file__)
sys.exit(node.main())
"""


@pytest.fixture(scope="module")
def graph():
    with Graph() as graph:
        graph.nodes = graph.start_arm("panda", "viewer", state_timeout=60.0)
        output = graph.nodes["viewer"].output
        graph.port = int(re.search(r"open http://127\.0\.0\.1:(\d+)", output)[1])
        graph.url = f"http://127.0.0.1:{graph.port}/"
        graph.states = graph.listen(ControllerState, "controller/state")
        yield graph
        assert graph.nodes["viewer"].stop() == 0


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("no chromium on PATH")
    expect.set_options(timeout=1e3 * TIMEOUT)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def tabs(browser):
    # Few pixels, because the processor has to draw them all.
    with browser.new_context(viewport={"width": 760, "height": 560}, device_scale_factor=0.25) as x:
        x.set_default_timeout(1e3 * TIMEOUT)
        yield x


def opened(graph, tabs):
    """Without the scene, which is slow to draw and has a test of its own."""
    page = tabs.new_page()
    page.route("**/scene", lambda route: route.fulfill(body=""))
    page.goto(graph.url)
    says(page, "status", "Holding")
    return page


@pytest.fixture
def page(graph, tabs):
    return opened(graph, tabs)


def says(page, element, text):
    expect(page.locator(f"#{element}")).to_contain_text(text)


def field(page, axis):
    return page.get_by_label(axis, exact=True)


def go(page, speed=100, **position):
    page.locator("#speed").fill(str(speed))
    for axis, value in position.items():
        field(page, axis).clear()
        field(page, axis).press_sequentially(str(value))
    field(page, axis).press("Enter")


def reset(graph, page):
    says(page, "status", "Stopped")
    joints(graph)
    since = seconds(graph.states[-1].header.stamp)  # The reference may still be braking.
    graph.wait_for(lambda: seconds(graph.states[-1].header.stamp) > since + 0.5)
    page.get_by_role("button", name="Reset").click()
    says(page, "status", "Holding")


def joints(graph):
    graph.spin(0.1)
    graph.states.clear()
    return np.array(graph.wait_for(lambda: graph.states)[-1].position)


def tool(graph):
    return PANDA.fk(joints(graph))[:3, 3]


def test_plots_advance_before_any_move_and_nothing_is_cut_off(page):
    expect(page).to_have_title("panda · robot_mechanics")
    page.wait_for_function("document.querySelector('svg .joint')?.getBBox().width > 25")
    for width in (1200, 320):
        page.set_viewport_size({"width": width, "height": 560})
        field(page, "Y").fill("-0.888")
        assert field(page, "Y").evaluate("x => x.scrollWidth <= x.clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        lefts = page.evaluate("[...document.querySelectorAll('svg text')].map(x => x.getBBox().x)")
        assert len(lefts) == 12 and min(lefts) >= 0
    laws = page.locator("#law option").all_inner_texts()
    assert "Computed torque" in laws and "Flatness" not in laws


def test_the_target_in_the_scene_can_be_dragged(graph, browser):
    with browser.new_context(viewport={"width": 940, "height": 420}, device_scale_factor=0.5) as x:
        page, requests, before = x.new_page(), [], tool(graph)
        page.on("request", lambda request: requests.append(request.url))
        # On a slow machine viser would lower the resolution until the arrows have no colour.
        page.add_init_script("if (self != top) history.replaceState(null, '', '?fixedDpr=0.5')")
        page.goto(graph.url, timeout=1e3 * TIMEOUT)
        page.get_by_label("Tool frame").click()
        wobble = itertools.cycle((0, 1))

        def blue(column, row):
            """With the pointer there: the blue pixels of the handle, from the top down."""
            page.mouse.move(column, row + next(wobble))
            picture = imread(io.BytesIO(page.screenshot(timeout=1e3 * TIMEOUT)))[:, :300]
            blueness = picture[..., 2] - picture[..., 0]
            return 2 * np.argwhere(blueness > 0.5)

        def once(condition, what, *pointer):
            """The scene takes up the pointer frame by frame, and a busy machine draws few."""
            return graph.wait_for(
                lambda: len(x := blue(*pointer)) > 5 and condition(x[:, 0]) and x.tolist(), what
            )

        (top, _), *_, (tip, column) = once(lambda rows: len(rows) > 25, "the arrow", 0, 0)
        once(lambda rows: rows[-1] < tip - 20, "its highlight", column + 1, tip - 5)
        page.mouse.down()
        once(lambda rows: rows[0] > top + 14, "the drag", column + 1, tip + 17)
        page.mouse.up()
        says(page, "move-note", "Arrived within")
    moved = tool(graph) - before
    assert moved[2] < -0.02 and np.abs(moved[:2]).max() < 1e-3
    assert all(url.startswith((graph.url, "blob:", "data:")) for url in requests)


def test_the_page_moves_the_arm_swings_its_elbow_and_changes_its_law(graph, page):
    target = [0.4, 0.1, 0.5]
    go(page, X="0.4", Y="0,1", Z=" .5")
    expect(field(page, "Y")).to_have_value("0.100")
    says(page, "move-note", "Arrived within")
    assert np.allclose(tool(graph), target, atol=1e-4)

    before = joints(graph)
    page.locator("#posture").fill("0.8")
    graph.wait_for(lambda: np.isclose(graph.states[-1].position, 0.8, atol=0.01)[[0, 2]].any())
    swing = np.array([PANDA.fk(state.position)[:3, 3] for state in graph.states])
    assert np.abs(swing - target).max() < 1e-3 and np.abs(joints(graph) - before).max() > 0.4
    says(page, "move-note", "Arrived within")
    page.locator("#posture").fill("2.89")
    says(page, "move-note", "rad, not 2.89")

    page.locator("#law").select_option("slotine_li")
    graph.wait_for(lambda: graph.states[-1].law == "slotine_li", "the new law")
    expect(page.locator("#controller-note")).not_to_contain_text("Preparing")


def test_typed_positions_stay_and_bad_ones_move_nothing(graph, tabs, page):
    other = opened(graph, tabs)
    field(page, "X").fill("0.333")
    go(other, Z=0.45)
    expect(field(page, "Z")).to_have_value("0.450")
    says(page, "move-note", "Arrived within")
    other.close()
    before = joints(graph)
    for text, answer in [("", "Z is empty"), ("<b>", "Z is '<b>'"), ("-0.1", "below the floor")]:
        go(page, Z=text)
        says(page, "move-note", answer)
    assert field(page, "X").input_value() == "0.333"
    assert np.abs(joints(graph) - before).max() < 1e-3
    field(page, "Z").press("Escape")
    expect(field(page, "Z")).to_have_value("0.450")


def test_cancel_just_after_a_posture_change_is_not_lost(graph, page):
    before = joints(graph)
    page.evaluate("""() => {
        posture.value = 0;
        posture.dispatchEvent(new Event("change"));
        cancel.click();
    }""")
    says(page, "move-note", "Cancelled: the arm is at rest")
    graph.spin(1.0)
    assert np.abs(joints(graph) - before).max() < 0.02


def test_stop_stays_in_its_place_and_reset_clears_its_traces(graph, page):
    stop = page.get_by_role("button", name="STOP")
    place = stop.bounding_box()
    go(page, speed=5, Y=-0.2)
    says(page, "status", "Moving")
    stop.click()
    says(page, "status", "Stopped: a stop was requested")
    go(page, Y=0.0)
    says(page, "move-note", "the controller was stopped")
    assert not re.search("~/|_trajectory|code", page.locator("#move-note").inner_text())
    page.set_viewport_size({"width": 320, "height": 400})
    page.locator("#overlays").evaluate("x => x.scrollIntoView()")
    assert stop.bounding_box() == place
    reset(graph, page)
    assert "stop" not in page.locator("#move-note").inner_text().lower()
    assert not re.search("is stopped|until", page.inner_text("body"))
    # The controller warns for some seconds that it refused a trajectory.
    expect(page.locator("aside")).not_to_contain_text("stop", ignore_case=True)


def test_a_silent_controller_confirms_nothing(graph, page):
    go(page, speed=5, Y=-0.2)
    says(page, "status", "Moving")
    graph.nodes["controller"].send_signal(signal.SIGSTOP)
    try:
        says(page, "status", "The controller has been silent")
        page.get_by_role("button", name="STOP").click()
        page.get_by_role("button", name="Cancel").click()
        says(page, "status", "STOP is not confirmed")
        says(page, "move-note", "The cancel is not confirmed")
        says(page, "controller-note", "STOP got no answer from the controller")
        assert not re.search("holding|moving|refused|cancelled", page.inner_text("body").lower())
    finally:
        graph.nodes["controller"].send_signal(signal.SIGCONT)
    reset(graph, page)


def test_stop_works_while_a_law_is_compiled(graph, tabs, tmp_path, monkeypatch):
    (tmp_path / "cold_controller.py").write_text(COLD_CONTROLLER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    graph.nodes["controller"].stop()
    profile = [CONFIG / "hardware" / "simulator.yaml"]
    cold = {"module": "cold_controller", "robot": "panda", "state_timeout": 0.0}
    controller = graph.start("controller", files=profile, **cold)
    page = opened(graph, tabs)
    go(page, speed=5, Y=0.3)
    says(page, "status", "Moving")
    page.locator("#law").select_option("model_predictive")
    says(page, "controller-note", "Preparing Model predictive")
    graph.wait_for(lambda: list(tmp_path.glob("kernels_*")), "the compiler to start")
    page.get_by_role("button", name="STOP").click()
    says(page, "status", "Stopped: a stop was requested")
    assert "Preparing" in page.locator("#controller-note").inner_text()
    assert tool(graph)[1] < 0.29 and np.abs(graph.states[-1].velocity).max() < 0.02
    assert controller.stop() == 0
    expect(page.locator("#controller-note")).not_to_contain_text("Preparing")


def test_a_stop_that_is_refused_is_not_left_pending(graph, tabs):
    graph.nodes["controller"].stop()
    page = tabs.new_page()
    page.route("**/scene", lambda route: route.fulfill(body=""))
    graph.nodes["simulator"].send_signal(signal.SIGSTOP)
    try:
        profile = [CONFIG / "hardware" / "simulator.yaml"]
        controller = graph.start("controller", files=profile, robot="panda")
        graph.wait_for(lambda: graph.states[-1].mode == "waiting", "the new controller")
        page.goto(graph.url)
        says(page, "status", "No joint states come")
        expect(page.locator("#status")).not_to_contain_text("silent")
        page.get_by_role("button", name="STOP").click()
        says(page, "controller-note", "STOP was refused")
        expect(page.locator("#status")).not_to_contain_text("STOP is not confirmed")
        assert controller.stop() == 0
    finally:
        graph.nodes["simulator"].send_signal(signal.SIGCONT)


def test_the_page_says_when_its_server_is_gone_and_returns_with_it(graph, tabs):
    page = tabs.new_page()
    page.route("**/scene", lambda route: route.fulfill(body=""))
    page.goto(graph.url)
    expect(field(page, "X")).to_be_enabled()
    assert graph.nodes["viewer"].stop() == 0
    says(page, "status", "No connection to the viewer")
    expect(field(page, "X")).to_be_disabled()
    with page.expect_request("**/scene"):
        graph.nodes["viewer"] = graph.start(
            "viewer", module="robot_mechanics.viewer", robot="panda", port=graph.port
        )
    expect(field(page, "X")).to_be_enabled()


def test_a_page_from_another_origin_can_neither_connect_nor_frame_the_view(graph, tabs):
    class OtherSite(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write("".join(f'<iframe src="{x}"></iframe>' for x in pages).encode())

    page, pages = tabs.new_page(), [graph.url, f"{graph.url}scene"]
    address = f"ws://127.0.0.1:{graph.port}"
    connections = [[f"{address}/console", []], [f"{address}/scene", f"viser-v{viser.__version__}"]]
    page.goto(f"{graph.url}page.css")
    assert all(page.evaluate(CONNECT, each) for each in connections)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    assert not any(page.evaluate(CONNECT, each) for each in connections)
    assert len(page.frames) == 3 and not {frame.url for frame in page.frames} & set(pages)


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {}, 200),
        ("/", {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ("/", {"Origin": "null"}, 403),
        ("/", {"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ("/?websocket=ws://127.0.0.1:1", {}, 403),
    ],
)
def test_requests_that_another_site_could_cause_are_refused(graph, path, headers, status):
    connection = http.client.HTTPConnection("127.0.0.1", graph.port, timeout=TIMEOUT)
    connection.request("GET", path, headers=headers)
    assert connection.getresponse().status == status
    connection.close()


def test_it_listens_on_one_address_and_a_taken_port_is_an_error(graph):
    # Binding another address to the same port would fail if the viewer listened on all of them.
    socket.create_server(("127.0.0.2", graph.port)).close()
    second = graph.start(
        "viewer", wait=False, module="robot_mechanics.viewer", robot="panda", port=graph.port
    )
    graph.wait_for(lambda: second.popen.poll() is not None)
    assert f"cannot listen on 127.0.0.1 port {graph.port}" in second.output


def test_names_stay_as_they_are():
    assert "&lt;img src=x&gt;" in Plots(["<img src=x>"]).html()
    assert sentence("panda_joint1 is at its torque limit").startswith("panda_joint1")


def test_an_arm_without_torques_still_has_its_errors_plotted():
    plots = Plots(["a", "b"])
    plots.add([0.004, 0.0], [])
    assert plots.html().count('class="joint"') == 2
    assert ">−5<" in plots.html() and "Torque" not in plots.html()
