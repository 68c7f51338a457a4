#!/bin/sh
# Install Debian's Slurm and MUNGE, unless they are there. It needs root.
set -eu
PATH=$PATH:/usr/sbin

has() { command -v "$1" >/dev/null 2>&1; }

has slurmctld && has slurmd && has munged && exit 0
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends slurmctld slurmd slurm-client munge
