#!/bin/sh
# Installs Slurm for the tests, which start their own copy. The services that this adds are switched off again; any
# that were there before are left alone.
set -eu
added=
for service in munge slurmctld slurmd; do
    [ -e "/etc/init.d/$service" ] || added="$added $service"
done
.ci/install-packages munge slurmctld slurmd slurm-client
for service in $added; do
    $([ "$(id -u)" -eq 0 ] || echo sudo) sh -c "invoke-rc.d $service stop; update-rc.d $service disable"
done
