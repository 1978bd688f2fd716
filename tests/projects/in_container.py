"""Runs a script as cibuildwheel runs a build: in_container.py ROOT ENVIRONMENT SCRIPT.

cibuildwheel's own code reads the environment. A chroot takes the place of Docker.
"""

import subprocess
import sys

from cibuildwheel.environment import parse_environment

root, environment, script = sys.argv[1:]


def execute(command, variables):
    assignments = [f"{name}={value}" for name, value in variables.items()]
    chroot = ["/usr/sbin/chroot", root, "env", "-i", *assignments, *command]
    return subprocess.run(chroot, stdout=subprocess.PIPE, text=True, check=True).stdout


own = {"PATH": "/opt/python/bin:/usr/sbin:/usr/bin"}
variables = parse_environment(environment).as_dictionary(own, executor=execute)
print(execute(["bash", "-euc", script], variables))
