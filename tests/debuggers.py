"""Attaching a real gdb with the command that `replay --gdb` prints."""

import shlex
import socket
import subprocess


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def attach(command, *requests):
    """What gdb prints for the requests, after which it lets the device go on."""
    words = [word for request in (*requests, "delete", "detach") for word in ("-ex", request)]
    done = subprocess.run(
        [*shlex.split(command), "-batch", *words], capture_output=True, text=True, timeout=120
    )
    return done.stdout + done.stderr
