#!/bin/sh
# Checks and times the CUDA paths, then trains: gpu_check.sh PHOTO_DIR OUT_DIR [SECONDS_OF_TRAINING]
# With DEVICE=cpu it rehearses the same steps. Training resumes if OUT_DIR holds an earlier run.
set -eu
photos=$1 out=$2 seconds=${3:-300} device=${DEVICE:-cuda} python=${PYTHON:-python3}
export PYTHONPATH=".${PYTHONPATH:+:$PYTHONPATH}"
mkdir -p "$out"

"$python" -m pytest -q test/test_gate.py test/test_restorer.py -k 'kernel or cuda or half' | tee "$out/tests.txt"
"$python" scripts/speed.py --device "$device" --runs "${RUNS:-30}" ${BASELINE:+--baseline "$BASELINE"} | tee "$out/speed.txt"
for network in zoom finder; do
    timeout "$seconds" "$python" -m ghost_deblur_ros train $network --photos "$photos" --out "$out/$network" \
        --set start_from=$network --set seed=1 --set device="$device" ${STEPS:+--set steps="$STEPS"} &
done
wait
