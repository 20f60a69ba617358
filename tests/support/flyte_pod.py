"""Starts Flyte's real entry points on loopback, as a Flyte backend would, and reads the pages that result."""

import html
import json
import re
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from harness import CACHE, LIBRARY, ROOT, environment, execute, need_installed

TASKS = ROOT / "tests/flyte/tasks"
EXAMPLES = ROOT / "examples/flyte"
# This port is bound but never listens, so a call to the control plane is refused and goes nowhere else.
NO_CONTROL_PLANE = socket.socket()
NO_CONTROL_PLANE.bind(("127.0.0.1", 0))


def sdk_environment(sdk):
    need_installed(f"{sdk}/lib/python*/site-packages/torch.pth")
    return {
        "PATH": f"{CACHE / sdk}/bin:/usr/bin:/bin",
        "PYTHONPATH": f"{TASKS}:{EXAMPLES}",
        "_U_EP_OVERRIDE": f"127.0.0.1:{NO_CONTROL_PLANE.getsockname()[1]}",
        "_U_INSECURE": "true",
        "FLYTE_AWS_ENDPOINT": f"http://127.0.0.1:{NO_CONTROL_PLANE.getsockname()[1]}",
        "FLYTE_AWS_ACCESS_KEY_ID": "tests",
        "FLYTE_AWS_SECRET_ACCESS_KEY": "tests-secret",
        "FLYTE_DISABLE_SENTRY": "true",
        "DO_NOT_TRACK": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1,localhost",
        "no_proxy": "127.0.0.1,localhost",
    }


class Pod:
    """One container of a task, whose outputs go to a folder unless `outputs` is a URI."""

    def __init__(self, sdk, folder, outputs=None, **variables):
        self.sdk = sdk
        self.folder = folder
        self.outputs = outputs or folder / "outputs"
        self.inputs = folder / "inputs.pb"
        (folder / "outputs").mkdir(parents=True, exist_ok=True)
        self.inputs.touch()
        self.env = sdk_environment(sdk) | {
            "LD_PRELOAD": LIBRARY,
            "TMPDIR": folder,
            "ACTION_NAME": "a0",
            "RUN_NAME": "run",
            "_U_ORG_NAME": "org",
            "_U_RUN_BASE": self.outputs,
            "FLYTE_INTERNAL_EXECUTION_PROJECT": "project",
            "FLYTE_INTERNAL_EXECUTION_DOMAIN": "domain",
        }
        self.env |= variables

    def command(self, module, task):
        if self.sdk == "flyte":
            resolver = "flyte._internal.resolvers.default.DefaultTaskResolver"
            return [
                *("a0", "--inputs", self.inputs, "--outputs-path", self.outputs, "--version", "v1"),
                *("--raw-data-path", f"{self.outputs}/raw", "--run-name", "{{.runName}}"),
                *("--resolver", resolver, "mod", module, "instance", task),
            ]
        resolver = "flytekit.core.python_auto_container.default_task_resolver"
        return [
            *("pyflyte-execute", "--inputs", self.inputs, "--output-prefix", self.outputs),
            *("--raw-output-data-prefix", f"{self.outputs}/raw"),
            *("--resolver", resolver, "--", "task-module", module, "task-name", task),
        ]

    def run(self, module, task, before=()):
        return execute(*before, *self.command(module, task), env=self.env, cwd=self.folder)

    @contextmanager
    def start(self, module, task, before=()):
        words = [str(word) for word in (*before, *self.command(module, task))]
        options = {
            "cwd": self.folder,
            "env": environment(**self.env),
            "stderr": subprocess.PIPE,
            "text": True,
        }
        with subprocess.Popen(words, **options) as process:
            try:
                yield process
            finally:
                process.kill()

    @property
    def page(self):
        return self.outputs / ("report.html" if self.sdk == "flyte" else "deck.html")


@dataclass
class Page:
    text: str

    @property
    def tabs(self):
        return [
            html.unescape(name) for name in re.findall(r'handleLinkClick\(this\)"[^>]*>(.*?)<', self.text)
        ]

    @property
    def report(self):
        """The report in the one tab that has one, or the page itself if it has no tabs."""
        if not self.tabs:
            return self.text
        [data] = re.findall(r'<script type="application/json">("\\u003c!DOCTYPE.*?)</script>', self.text)
        return json.loads(data)

    def data(self, name):
        return json.loads(re.search(f'<script id="{name}"[^>]*>(.*?)</script>', self.report, re.DOTALL)[1])

    @property
    def summary(self):
        return self.data("summary-json")

    def counts(self, name):
        return {row["rank"]: row["count"] for row in self.summary["ops"] if row["name"] == name}

    @property
    def without_our_tab(self):
        return re.sub(r"<!-- torchprof begin .*?<!-- torchprof end \w+ -->", "", self.text, flags=re.DOTALL)


def our_lines(stderr):
    return [
        line.removeprefix("torchprof: ") for line in stderr.splitlines() if line.startswith("torchprof: ")
    ]
