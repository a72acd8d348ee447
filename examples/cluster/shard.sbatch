#!/bin/sh
#SBATCH --job-name=minnorm
#SBATCH --cpus-per-task=1
#SBATCH --mem=500M
#SBATCH --time=10
#SBATCH --output=shard-%a.log

# One shard of the study, run in its folder. The number of shards is an argument,
# so that a shard that failed can be submitted again alone.
export GOMAXPROCS="$SLURM_CPUS_PER_TASK"
export GOMEMLIMIT="$((SLURM_MEM_PER_NODE * 9 / 10))MiB"
exec ./cluster run "$SLURM_ARRAY_TASK_ID" "$1" .
