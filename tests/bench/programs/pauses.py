"""pauses.py SECONDS DEPTH HZ: what pauses.c measures, in Python."""
import sys
import time

SHORTEST_GAP_NS = 3000


def watch(seconds: float) -> list[int]:
    gaps = []
    last = time.monotonic_ns()
    end = last + int(seconds * 1e9)
    while last < end:
        now = time.monotonic_ns()
        if now - last > SHORTEST_GAP_NS:
            gaps.append(now - last)
        last = now
    return gaps


def descend(depth: int, seconds: float) -> list[int]:
    return descend(depth - 1, seconds) if depth > 1 else watch(seconds)


def main(seconds: float, depth: int, rate: int) -> None:
    gaps = sorted(descend(depth, seconds), reverse=True)
    rank = int(seconds * rate / 2)
    print(f"median_pause_us={gaps[rank] / 1e3 if rank < len(gaps) else 0:.1f}")


main(float(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
