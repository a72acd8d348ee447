#!/bin/sh
# Builds the study into a folder that the nodes share, submits its shards, and
# then a job that merges them into result.log.
set -eu
folder=${1:?usage: submit.sh FOLDER [SHARDS]}
shards=${2:-8}
here=$(cd "$(dirname "$0")" && pwd)

mkdir -p "$folder"
cd "$folder"
CGO_ENABLED=0 go build -C "$here" -o "$PWD/cluster" .
cp "$here/shard.sbatch" .
array=$(sbatch --parsable --array="0-$((shards - 1))" shard.sbatch "$shards")
# It runs after failures too, as its message names the shards to run again.
sbatch --dependency="afterany:${array%%;*}" --output=result.log --wrap="./cluster merge ."
