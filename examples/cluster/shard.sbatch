#!/bin/sh
#SBATCH --job-name=minnorm
#SBATCH --cpus-per-task=1
#SBATCH --time=10
#SBATCH --output=shard-%a.log

# One shard of the study, run in its folder. The number of shards is an argument,
# so that a shard that failed can be submitted again alone.
#
# It asks for no memory, since Slurm refuses --mem beside a site's --mem-per-cpu.
# For more than the default, give sbatch whichever of the two the site uses.
export GOMAXPROCS="${SLURM_CPUS_PER_TASK:-1}"
# Slurm gives the memory for the node under --mem, and for each CPU under
# --mem-per-cpu. A zero is the whole node, which minnorm finds by itself.
mebibytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * GOMAXPROCS))}
if [ "$mebibytes" -gt 0 ]; then
	export GOMEMLIMIT="$((mebibytes * 9 / 10))MiB"
fi
exec ./cluster run "$SLURM_ARRAY_TASK_ID" "$1" .
