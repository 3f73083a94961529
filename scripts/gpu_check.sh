#!/bin/sh
# Checks and times the CUDA paths, then trains what a CPU leaves short: gpu_check.sh DATA OUT [SECONDS_OF_TRAINING]
# DATA is the folder of public data. With DEVICE=cpu it rehearses the same steps. Runs in OUT are resumed.
set -eu
data=$1 out=$2 seconds=${3:-300} device=${DEVICE:-cuda} python=${PYTHON:-python3}
export PYTHONPATH=".${PYTHONPATH:+:$PYTHONPATH}"
mkdir -p "$out"

"$python" -m ghost_deblur_ros doctor | tee "$out/doctor.txt"
"$python" -m pytest -q test/test_gate.py test/test_restorer.py test/test_published.py test/test_dfrcp.py \
    -k 'kernel or cuda or half' | tee "$out/tests.txt"
"$python" -m ghost_deblur_ros bench --device "$device" --only engines --only rotation --size "${SIZE:-720p}" \
    --runs "${RUNS:-100}" --baseline benchmarks/reference_restorer.py | tee "$out/speed.txt"

train() {
    name=$1
    shift
    timeout "$seconds" "$python" -m ghost_deblur_ros train "$name" --out "$out/$name" --set device="$device" "$@" \
        > "$out/$name.log" 2>&1 || echo "$name stopped early; see $out/$name.log"
}
train agg --photos "$data/photos" --set start_from=agg --set seed=1 --set views=8 \
    --set batch="${BATCH:-16}" --set steps="${STEPS:-4000}" &
train citrus --data "$data/citrus/closeups" --set epochs="${EPOCHS:-30}" &
wait
