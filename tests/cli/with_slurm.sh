#!/usr/bin/env bash
# Usage: with_slurm.sh FOLDER COMMAND...
# Runs the command, as root, against a single-node Slurm that keeps its files in FOLDER. The daemons
# have only a loopback of their own, and end with the command. MORE_SLURM_CONF adds to slurm.conf.
set -euo pipefail

if [[ $$ != 1 ]]; then
  exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" "$@"
fi
folder=$1
shift
ip link set lo up
# Without an address beside 127.0.0.1, the C library resolves no IPv4 name for Slurm.
ip address add 127.0.0.2/8 dev lo
hostname localhost

mkdir -p "$folder"/{state,spool}
(umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=4096
PartitionName=all Nodes=localhost Default=YES State=UP
${MORE_SLURM_CONF:-}
END

munged --force --socket="$folder/munge.socket" --key-file="$folder/munge.key" \
  --pid-file="$folder/munged.pid" --log-file="$folder/munged.log" --seed-file="$folder/munged.seed"
slurmctld -D >"$folder/slurmctld.log" 2>&1 &
slurmd -D >"$folder/slurmd.log" 2>&1 &
for _ in {1..100}; do
  if [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; then
    "$@"
    exit
  fi
  sleep 0.3
done
tail "$folder"/*.log >&2
exit 1
