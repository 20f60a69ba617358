"""Real containers, from podman. Images hold only a few files: /usr, Python and PyTorch are mounted."""

import io
import json
import shutil
import subprocess
import tarfile
from pathlib import Path

from harness import BUILD, CACHE, PYTHON, environment, execute

SYSTEM = ["/usr", Path(PYTHON).parent.parent, Path(PYTHON).resolve().parent.parent, CACHE]
MOUNTS = [f"--volume={folder}:{folder}:ro" for folder in dict.fromkeys(map(str, SYSTEM))]
LINKS = {"bin": "usr/bin", "lib": "usr/lib", "lib64": "usr/lib64"}


def member(name, data=b"", **fields):
    info = tarfile.TarInfo(name)
    info.size, info.mode = len(data), 0o755
    for field, value in fields.items():
        setattr(info, field, value)
    return info, data


def link(name, target):
    return member(name, type=tarfile.SYMTYPE, linkname=str(target))


def archive(members, layout=tarfile.PAX_FORMAT):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=layout) as tar:
        for info, data in members:
            tar.addfile(info, io.BytesIO(data))
    return stream.getvalue()


class Podman:
    def __init__(self, home):
        self.home = home
        self.programs = home / "bin"
        self.programs.mkdir()
        # Under both names, so that no test can reach a real docker.
        for name in "podman", "docker":
            shutil.copy(Path(__file__).with_name("podman"), self.programs / name)
        self.env = {"PODMAN_STORE": home, "PATH": f"{self.programs}:/usr/bin:/bin"}

    def __call__(self, *words):
        done = execute(self.programs / "podman", *words, env=self.env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def image(self, name, members, *changes):
        path = self.home / "image.tar"
        path.write_bytes(archive([member("tmp", type=tarfile.DIRTYPE, mode=0o1777), *members]))
        self("import", *(f"--change={change}" for change in changes), path, name)
        return name

    def image_for_mounts(self, name, files, *changes):
        members = [link(*pair) for pair in LINKS.items()]
        return self.image(name, members + [member(*pair) for pair in files.items()], *changes)

    def containers(self):
        return self("ps", "--all", "--format={{.Names}}").split()

    def state(self, name):
        return json.loads(self("container", "inspect", name))[0]["State"]["Status"]

    def torchprof(self, *words, env=None, **options):
        return execute(BUILD / "bin/torchprof", *words, env=self.env | (env or {}), **options)

    def start_torchprof(self, *words, **options):
        command = [str(word) for word in (BUILD / "bin/torchprof", *words)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, env=environment(**self.env), text=True, **(pipes | options))
