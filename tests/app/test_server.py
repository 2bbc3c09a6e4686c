"""Who gets an answer from the dashboard."""

import asyncio
import http.client
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

import bystander
from conftest import unavailable
from processes import run, serving
from worlds import make_audit

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}
ROUTES = ["", "patterns", "favicon.png", "_stcore/health", "_stcore/host-config", "_stcore/metrics", "_stcore/stream"]


def status(port, path, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        connection.request("GET", path, headers=(UPGRADE if "/stream" in path else {}) | headers)
        return connection.getresponse().status


def assert_guarded(port, paths, token):
    cookie = f"bystander_{port}"
    for path in paths:
        assert status(port, path, Cookie=f"{cookie}={token}") in (200, 101), path
        assert status(port, path) in (401, 403), path
        assert status(port, f"{path}?token=wrong%C3%A9") in (401, 403), path
        assert status(port, path, Cookie=f"{cookie}={token[:-1]}") in (401, 403), path
        assert status(port, path, Cookie=f"{cookie}={token}", Host="evil.example") in (400, 403), path
        assert status(port, path, Cookie=f"{cookie}={token}", Origin="http://evil.example") == 403, path


@contextmanager
def proxy_to(port):
    async def pipe(reader, writer):
        with suppress(OSError), closing(writer):
            while data := await reader.read(65536):
                writer.write(data)

    async def forward(reader, writer):
        upstream = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, upstream[1]), pipe(upstream[0], writer))

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    listener = asyncio.run_coroutine_threadsafe(asyncio.start_server(forward, "127.0.0.1", 0), loop).result()
    yield listener.sockets[0].getsockname()[1]
    loop.call_soon_threadsafe(listener.close)


def test_behind_a_proxy_every_route_demands_the_token(tmp_path, page):
    audit = bystander.open(make_audit(tmp_path / "audit"))
    audit.scan()
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    options = ("--no-worker", "--base-path", "/tools/audit", "--allow-host", "gpu.localhost")
    with serving(audit.path, *options) as server, proxy_to(server.port) as port:
        token, site = server.token, f"http://gpu.localhost:{port}"
        page.goto(f"{site}/tools/audit/patterns?token={token}")
        image = page.get_by_alt_text("Hidden photo").first
        expect(image).to_have_js_property("naturalWidth", 64)
        assert token not in page.url
        assert all(url.startswith((site, "data:", "blob:")) for url in requested)
        script = next(url for url in requested if url.endswith(".js"))
        served = [url.removeprefix(site) for url in (image.evaluate("image => image.src"), script)]
        assert_guarded(server.port, [f"/tools/audit/{route}" for route in ROUTES] + served, token)


def test_loopback_demands_the_token_and_answers_no_other_name(tmp_path):
    with serving(make_audit(tmp_path / "audit"), "--no-worker") as server:
        assert f"ssh -L {server.port}:localhost:{server.port} " in server.log.read_text()
        assert_guarded(server.port, [f"/{route}" for route in ROUTES], server.token)
        assert status(server.port, "/_stcore/stream", Origin="http://localhost:1") == 403
        sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        assert f"0100007F:{server.port:04X}" in [each[1] for each in sockets if each[3] == "0A"]


def bind_to_all_interfaces(folder):
    with serving(Path(folder), "--no-worker", "--host", "0.0.0.0") as server:
        assert_guarded(server.port, [f"/{route}" for route in ROUTES], server.token)


def test_a_bind_to_all_interfaces_demands_a_token(tmp_path):
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"]).returncode:
        unavailable("a network namespace")
    code = "import sys; from app.test_server import bind_to_all_interfaces; bind_to_all_interfaces(sys.argv[1])"
    command = [*isolated, sys.executable, "-c", code, make_audit(tmp_path / "audit")]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("verb", ["serve", "demo"])
def test_a_port_in_use_says_what_to_do(tmp_path, verb):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run(verb, make_audit(tmp_path), "--port", taken.getsockname()[1])
    assert result.returncode == 2
    assert "is in use" in result.stderr and "--port" in result.stderr
