"""Stands in for docker, with one stopped container. `cp box:/a/b -` gives the file ./_a_b."""

import os
import sys

if sys.argv[1] == "container":
    print('[{"Id": "1", "Name": "/box", "State": {"Running": false}, "Config": {"Env": null}}]')
elif os.path.exists(name := sys.argv[2].removeprefix("1:").replace("/", "_")):
    with open(name, "rb") as file:
        sys.stdout.buffer.write(file.read())
else:
    sys.exit("Error response from daemon: Could not find the file")
