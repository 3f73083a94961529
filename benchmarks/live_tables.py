"""Prints the two tables of "Live, beside a stock node": live_tables.py PHOTOS [--runs 3] [--under-load]

PHOTOS holds one folder for each scene. Each run of each cell takes about 40 s.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

STREAMS = [
    ("tablet", "1280x720"),
    ("duckietown", "640x480"),
    ("duckietown", "1280x720"),
    ("duckietown", "1920x1080"),
    ("rooms", "1280x720"),
]
LOADS = {
    "With `image_restored`": ["--watch", "image_restored"],
    "With citrus": ["--citrus"],
    "With one core busy": ["--busy-core"],
}


def scores(photos: Path, size: str, runs: int, options: list[str]) -> list[dict]:
    command = [sys.executable, Path(__file__).with_name("live_score.py"), photos, "--size", size, *options]
    return [json.loads(subprocess.check_output(command).splitlines()[-1]) for _ in range(runs)]


def both(results: list[dict], figure: str) -> str:
    return ", ".join(f"{median(each[side][figure] for each in results):.1f}" for side in ("stock", "ours"))


def ours(results: list[dict], figure: str) -> str:
    return f"{median(each['ours'][figure] for each in results):.1f}"


def ratio(results: list[dict]) -> str:
    return f"{median(each['delay_ratio'] for each in results):.2f}"


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--under-load", action="store_true", help="the second table")
    args = parser.parse_args()
    if args.under_load:
        print_row("Found, %; ratio", *LOADS, "Shaken frames restored, %", "Least answered, %")
    else:
        print_row("Stock, ours", "Found, %", "Median delay, ms", "99th percentile, ms", "Answered, %", "Ratio")
    for scene, size in STREAMS:
        if args.under_load:
            loads = [scores(args.photos / scene, size, args.runs, options) for options in LOADS.values()]
            cells = [f"{ours(results, 'found_pct')}; {ratio(results)}" for results in loads]
            least = min(float(ours(results, "answered_pct")) for results in loads)
            print_row(f"{scene}, {size}", *cells, ours(loads[0], "restored_pct"), str(least))
        else:
            results = scores(args.photos / scene, size, args.runs, [])
            cells = [both(results, figure) for figure in ("found_pct", "median_ms", "p99_ms", "answered_pct")]
            print_row(f"{scene}, {size}", *cells, ratio(results))


if __name__ == "__main__":
    main()
