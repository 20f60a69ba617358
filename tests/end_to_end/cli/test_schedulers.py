"""Real mpirun and real Slurm each give one run with all their ranks, and need no --run.

Each runs in a network namespace of its own, which has only loopback addresses.
"""

import os
import shlex
import shutil

import pytest
from harness import LAUNCHER, LIBRARY, STEPPER, Run, execute, need_namespaces, runs_in

STARTERS = {"launcher": str(LAUNCHER), "library": f"env LD_PRELOAD={LIBRARY}"}
MPIRUN = {
    "openmpi": "mpirun.openmpi --allow-run-as-root --oversubscribe --mca oob_tcp_if_include 127.0.0.0/8",
    "mpich": "mpirun.mpich -iface lo",
}
# Takes the place of ssh. As on a real node, the command has another host name and none of the environment.
REMOTE_SHELL = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1; shift
exec env -i PATH="$PATH" HOME="$HOME" TMPDIR="$TMPDIR" unshare -u sh -c "hostname $host; $*"
"""
SLURM_CONF = """
ClusterName=test
SlurmctldHost=node0(127.0.0.1)
AuthType=auth/none
CredType=cred/none
SlurmUser=root
MpiDefault=none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SlurmdParameters=config_overrides
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName=node0 NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=node0 Default=YES
"""
each_place = pytest.mark.parametrize("place", ["inside", "outside"])
either_way = pytest.mark.parametrize("how", STARTERS)


def on_own_network(cwd, program, line, env=None):
    """Every process that the line starts ends with it."""
    need_namespaces()
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    (cwd / "hosts").write_text("127.0.0.1 localhost node0\n")
    # Slurm resolves no name on a machine whose only address is 127.0.0.1.
    network = "ip link set lo up && ip address add 127.0.0.2/8 dev lo"
    set_up = f"hostname node0 && {network} && mount --bind hosts /etc/hosts || exit"
    as_root = [] if os.geteuid() == 0 else ["-Ur"]
    command = "unshare", *as_root, "-nup", "--kill-child", "--mount-proc", "sh", "-c", f"{set_up}\n{line}"
    # Open MPI 5 names its temporary folder by the host and pid, which are the same in every test's namespace.
    done = execute(*command, cwd=cwd, env={"TORCHPROF_STEP": "step", "TMPDIR": cwd, **(env or {})})
    assert done.returncode == 0, done.stderr
    return done


def profiled(scheduler, how, place, steps):
    starter = STARTERS[how]
    before, after = (starter, "") if place == "outside" else ("", starter)
    return f"{before} {scheduler} {after} {STEPPER} {steps}"


def steps_of_runs(cwd):
    """For each run, the steps of each of its ranks."""
    runs = map(Run, runs_in(cwd))
    return sorted([len(run.steps(row["rank"])) for row in run.summary["ranks"]] for run in runs)


@pytest.mark.parametrize("mpi", MPIRUN)
@either_way
@each_place
def test_each_mpirun_is_one_run(tmp_path, mpi, how, place):
    line = " && ".join(profiled(f"{MPIRUN[mpi]} -n 3", how, place, steps) for steps in (5, 6))
    on_own_network(tmp_path, f"mpirun.{mpi}", line)
    assert steps_of_runs(tmp_path) == [[5, 5, 5], [6, 6, 6]]


@pytest.mark.parametrize("mpi", MPIRUN)
@each_place
def test_an_mpirun_over_two_hosts_is_one_run(tmp_path, mpi, place):
    (tmp_path / "spool").mkdir()
    shell = tmp_path / "remote-shell"
    shell.write_text(REMOTE_SHELL)
    shell.chmod(0o755)
    options = {
        "openmpi": f"--mca plm_rsh_agent {shell} -x TORCHPROF_STEP -x TORCHPROF_SPOOL --host node1:2,node2:2"
        + " --map-by ppr:2:node"
        + (" -x LD_PRELOAD" if place == "outside" else ""),
        "mpich": f"-launcher ssh -launcher-exec {shell} -hosts node1:2,node2:2",
    }
    line = profiled(f"{MPIRUN[mpi]} {options[mpi]} -n 4", "launcher", place, 5)
    # Open MPI 5 never uses the interface lo to reach another host.
    interface = "ip link add eth0 up type veth peer name eth1 && ip link set eth1 up"
    line = f"{interface} && ip address add 127.1.0.1/24 dev eth0 && {line}"
    on_own_network(tmp_path, f"mpirun.{mpi}", line, {"TORCHPROF_SPOOL": tmp_path / "spool"})
    assert steps_of_runs(tmp_path) == [[5] * 4]
    hosts = [row["host"] for row in Run(runs_in(tmp_path)[0]).summary["ranks"]]
    assert hosts == ["node1", "node1", "node2", "node2"]


@pytest.mark.skipif(os.geteuid() != 0, reason="Slurm's daemons call setgroups, which needs root")
@either_way
def test_each_srun_is_one_run(tmp_path, how):
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm.conf").write_text(SLURM_CONF.format(folder=tmp_path / "slurm"))
    steps = [profiled("srun -n 3", how, "inside", 5), profiled("srun -n 2", how, "outside", 6)]
    line = f"""
        slurmctld -D 2>slurmctld.log & slurmd -D 2>slurmd.log &
        timeout 30 sh -c 'until sinfo -h -t idle | grep -q node0; do sleep 0.1; done' || exit
        timeout 60 salloc -n 3 sh -c {shlex.quote(" && ".join(steps))}
    """
    on_own_network(tmp_path, "slurmctld", line, {"SLURM_CONF": tmp_path / "slurm.conf"})
    assert steps_of_runs(tmp_path) == [[5, 5, 5], [6, 6]]
    assert (tmp_path / "torchprof-out/slurm-1.0").is_dir()
