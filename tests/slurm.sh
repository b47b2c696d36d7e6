#!/usr/bin/env bash
# Runs a one-node Slurm on loopback until stdin closes. Its clients need SLURM_CONF=FOLDER/slurm.conf.
# Usage: slurm.sh FOLDER CONTROLLER_PORT NODE_PORT
set -euo pipefail
folder=$1 user=$(id -un) host=$(hostname -s)
export SLURM_CONF=$folder/slurm.conf PATH=$PATH:/usr/sbin
mkdir -p "$folder/state" "$folder/spool"
cat >"$SLURM_CONF" <<EOF
ClusterName=invmine
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$2
SlurmdPort=$3
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/controller.pid
SlurmdPidFile=$folder/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node NodeHostname=$host NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES State=UP
EOF
(umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")

trap 'scancel --user="$user" || true; kill $(jobs -p); wait' EXIT
munged --foreground --force --socket="$folder/munge.socket" --key-file="$folder/munge.key" \
    --pid-file="$folder/munge.pid" --seed-file="$folder/munge.seed" &>"$folder/munge.log" </dev/null &
until [ -S "$folder/munge.socket" ] || ((SECONDS > 10)); do sleep 0.1; done
slurmctld -D &>"$folder/controller.log" </dev/null &
slurmd -D -N node &>"$folder/node.log" </dev/null &
until [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; do
    if ((SECONDS > 60)); then
        tail "$folder"/*.log >&2
        exit 1
    fi
    sleep 0.2
done
echo ready
cat >/dev/null
