"""Real Ray nodes on loopback, whose workers lack the project."""

import json
import os
import secrets
import subprocess
import sysconfig
import venv
from contextlib import suppress
from pathlib import Path

import psutil

from tests.experiments.support import alive


class Nodes:
    def __init__(self, folder, ray_folder):
        venv.create(folder / "bare", symlinks=True)
        self.environment = {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled:",
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
            "RAY_TMPDIR": ray_folder,
        }
        self.kernels = folder / "cache"
        # On PYTHONPATH, site-packages gives the libraries but not an editable install.
        variables = {
            "PYTHONPATH": sysconfig.get_path("purelib"),
            "SELFPLAY_CACHE": str(self.kernels),
        }
        self.process = subprocess.Popen(
            [folder / "bare/bin/python", "-P", Path(__file__).with_name("nodes.py")],
            cwd=folder,
            env=os.environ | self.environment | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = json.loads(self.process.stdout.readline())
        self.raylets = []

    def grow_to(self, count):
        while len(alive(self.raylets)) < count:
            print(file=self.process.stdin, flush=True)
            self.raylets.append(psutil.Process(int(self.process.stdout.readline())))

    def lose_node_of(self, worker):
        raylet = next(p for p in psutil.Process(worker).parents() if p in self.raylets)
        end(raylet)

    def close(self):
        end(psutil.Process(self.process.pid))
        self.process.communicate()


def end(parent):
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            process.kill()
