"""Running the real commands."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

COMMAND = [sys.executable, "-m", "bystander"]


def run(*words, **environment):
    command = [*COMMAND, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=300)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def started(*words, log=subprocess.DEVNULL, **environment):
    command = [*COMMAND, *map(str, words)]
    process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(20)
        finally:
            process.kill()


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    log: Path
    folder: Path

    @property
    def link(self):
        return self.log.read_text().split("Dashboard: ")[1].split()[0]

    @property
    def url(self):
        return self.link.split("?")[0]

    @property
    def token(self):
        return self.link.split("token=")[1]

    def sign_in(self, page, reviewer=None):
        cookies = {f"bystander_{self.port}": self.token} | ({"bystander_reviewer": reviewer} if reviewer else {})
        page.context.add_cookies([{"name": name, "value": value, "url": self.url} for name, value in cookies.items()])


@contextmanager
def serving(folder, *options, verb="serve", page=None, **environment):
    """`page` is signed in, and has given its reviewer's name."""
    port = free_port()
    log = folder.parent / f"server{port}.log"
    words = (verb, folder, "--port", port, "--no-browser", *options)
    with log.open("w") as file, started(*words, log=file, **environment) as process:
        wait_for(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        wait_for(lambda: listening(port))
        server = Server(process, port, log, folder)
        if page:
            server.sign_in(page, "first")
        yield server


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
