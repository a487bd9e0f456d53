"""The browser view in headless Chromium, commanding a simulated arm over real ROS."""

import http.client
import http.server
import re
import shutil
import socket
import threading

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("viser")
pytest.importorskip("playwright")

import viser
from playwright.sync_api import sync_playwright
from robot_mechanics_interfaces.msg import ControllerState

from robot_mechanics import Robot
from robot_mechanics.viewer.target_panel import note
from support.ros import TIMEOUT, Graph

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
pytestmark = [pytest.mark.ros, pytest.mark.browser]

PANDA = Robot.bundled("panda")
FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"]
CONNECT = """([address, protocol]) => new Promise(done => {
    const socket = new WebSocket(address, protocol);
    socket.onopen = () => { done(true); socket.close(); };
    socket.onerror = () => done(false);
})"""


@pytest.fixture(scope="module")
def graph():
    with Graph() as graph:
        viewer = graph.start_arm("panda", "viewer", state_timeout=60.0)["viewer"]
        graph.port = int(re.search(r"open http://127\.0\.0\.1:(\d+)", viewer.output)[1])
        graph.url = f"http://127.0.0.1:{graph.port}/"
        yield graph
        assert viewer.stop() == 0


@pytest.fixture
def page():
    if CHROMIUM is None:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        # Few pixels, because the processor has to draw them all.
        page = browser.new_page(viewport={"width": 760, "height": 560}, device_scale_factor=0.25)
        page.set_default_timeout(1e3 * TIMEOUT)
        yield page
        browser.close()


def fields(page, label):
    return page.get_by_text(label, exact=True).locator("xpath=ancestor::*[.//input][1]//input")


def enter(field, text):
    field.fill(text)
    field.press("Enter")


def test_the_page_moves_the_arm_swings_its_elbow_and_changes_its_law(graph, page):
    states, requests = graph.listen(ControllerState, "controller/state"), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(graph.url)
    page.get_by_text("Drag the target").wait_for()

    def tool():
        return PANDA.fk(graph.wait_for(lambda: states)[-1].position)[:3, 3]

    target = [0.4, 0.1, 0.5]
    for field, value in zip(fields(page, "Position (m)").all(), target):
        enter(field, str(value))
    page.get_by_role("button", name="Go").click()
    graph.wait_for(lambda: np.allclose(tool(), target, atol=1e-4), "the tool to arrive")
    page.get_by_text("arrived within").wait_for()

    graph.spin(0.2)
    before, first = np.array(states[-1].position), len(states)
    enter(fields(page, "Posture").last, "0.8")
    graph.wait_for(lambda: np.isclose(states[-1].position, 0.8, atol=0.01)[[0, 2]].any(), "a swing")
    assert np.abs(states[-1].position - before).max() > 0.4
    swing = np.array([PANDA.fk(state.position)[:3, 3] for state in states[first:]])
    assert np.abs(swing - target).max() < 1e-3

    fields(page, "Law").first.click()
    page.get_by_role("option", name="slotine_li").click()
    graph.wait_for(lambda: states[-1].law == "slotine_li", "the new law")
    for title in ("Error (mrad)", "Torque (N m)"):
        page.get_by_text(title).wait_for()
    assert all(url.startswith((graph.url, "blob:", "data:")) for url in requests)


def test_a_page_from_another_origin_can_neither_connect_nor_frame_the_view(graph, page):
    class OtherSite(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<iframe src="{graph.url}"></iframe>'.encode())

    connection = [f"ws://127.0.0.1:{graph.port}", f"viser-v{viser.__version__}"]
    page.goto(graph.url)
    assert page.evaluate(CONNECT, connection)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    assert not page.evaluate(CONNECT, connection)
    assert page.frames[1].url != graph.url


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


def test_names_in_messages_stay_text():
    assert "&lt;img src=x&gt;" in note("'<img src=x>' would collide")
