#!/bin/sh
# Checks and times the CUDA paths, then trains what a CPU leaves short: gpu_check.sh PHOTOS OUT [MINUTES_OF_TRAINING]
# With DEVICE=cpu and BATCH=4 it rehearses the same steps. Runs in OUT are resumed.
set -eu
photos=$1 out=$2 minutes=${3:-7} device=${DEVICE:-cuda} python=${PYTHON:-python3}
export PYTHONPATH=".${PYTHONPATH:+:$PYTHONPATH}"
mkdir -p "$out"

"$python" -m ghost_deblur_ros doctor | tee "$out/doctor.txt"
"$python" -m pytest -q test/test_gate.py test/test_restorer.py test/test_published.py test/test_dfrcp.py \
    -k 'kernel or cuda or half' | tee "$out/tests.txt"
"$python" -m ghost_deblur_ros bench --device "$device" --only engines --only rotation --size "${SIZE:-720p}" \
    --runs "${RUNS:-100}" --baseline benchmarks/reference_restorer.py | tee "$out/speed.txt"

# They share the GPU, since none of them fills it alone.
train() {
    name=$1 batch=${BATCH:-$2} rate=$3
    shift 3
    "$python" -m ghost_deblur_ros train "$name" --photos "$photos" --out "$out/$name" --set device="$device" \
        --set start_from="$name" --set seed=1 --set minutes="$minutes" --set steps=1000000 --set save_every=5000 \
        --set batch="$batch" --set views=4 --set learning_rate="$rate" --set decay_from=0.4 --set validation_frames=0 \
        "$@" > "$out/$name.log" 2>&1 || echo "$name stopped early; see $out/$name.log"
}
unfrozen="--set frozen_statistics=false"
train agg 64 0.001 $unfrozen &
train swift 128 0.001 $unfrozen &
train ghost 64 0.0007 $unfrozen &
train zoom_heavy 512 0.0015 &
wait
