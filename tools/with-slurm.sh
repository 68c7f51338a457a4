#!/usr/bin/env bash
# Runs a command beside a one-node Slurm, which listens on loopback only and lives in a temporary folder.
# It needs root, and installs Debian's packages if they are missing.
#
#   tools/with-slurm.sh pytest -m slurm
set -euo pipefail
export PATH=$PATH:/usr/sbin

sh "$(dirname "$0")/install-slurm.sh"

dir=$(mktemp -d)
host=$(hostname -s)
daemons=()
stop() {
    timeout 10 scancel --user=root 2>/dev/null || true
    for _ in $(seq 40); do
        [ -n "$(timeout 5 squeue --noheader 2>/dev/null)" ] || break
        sleep 1
    done
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$dir"
}
export SLURM_CONF=$dir/slurm.conf
trap stop EXIT

# Ports of its own keep it apart from any other Slurm on this machine.
read -r controller_port node_port < <(python3 -c '
import socket
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(each.getsockname()[1] for each in sockets))')

chmod 755 "$dir"
mkdir "$dir/state" "$dir/spool"
(umask 277 && head -c 1024 /dev/urandom >"$dir/munge.key")
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket=$dir/munge.sock,cred_expire=5
SlurmUser=root
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=sched_interval=2,batch_sched_delay=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
MessageTimeout=30
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=test Nodes=ALL Default=YES MaxTime=INFINITE State=UP PriorityTier=1 GraceTime=60
PartitionName=urgent Nodes=ALL MaxTime=INFINITE State=UP PriorityTier=2
CONF

munged --foreground --force --key-file="$dir/munge.key" --socket="$dir/munge.sock" \
    --pid-file="$dir/munged.pid" --seed-file="$dir/munge.seed" 2>"$dir/munged.log" &
daemons+=($!)
for _ in $(seq 100); do [ -S "$dir/munge.sock" ] || sleep 0.1; done
slurmctld -D >/dev/null 2>&1 &
daemons+=($!)
slurmd -D >/dev/null 2>&1 &
daemons+=($!)

for _ in $(seq 120); do
    if [ "$(sinfo --noheader --partition=test --format=%T 2>/dev/null)" = idle ]; then
        "$@"
        exit
    fi
    sleep 1
done
echo "Slurm did not start." >&2
tail -n 20 "$dir"/*.log >&2
exit 1
