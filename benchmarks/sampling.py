"""Measures what sampling adds to a step of tiny_transformer.py, with a deep stack and with 16 threads.

Both sides run under torchprof with no window open, and one has TORCHPROF_SAMPLE_HZ=0.
"""

import statistics

from turns import NEVER, check, interval_of_median, parse_options, take_turns, torchprof

SETUPS = {"deep": "a stack 100 frames deep", "threads": "16 more threads, each as deep"}


def main() -> None:
    options = parse_options(__doc__, repeats=12)
    targets = {}
    for setup, title in SETUPS.items():
        sides = {rate: torchprof(setup, SCHEDULE=NEVER, SAMPLE_HZ=rate) for rate in ("0", "100")}
        slowdowns = []
        for _ in range(options.repeats):
            times = take_turns(options.python, "transformer", sides, options.turns)
            slowdowns.append(
                statistics.median(on / off for on, off in zip(times["100"], times["0"], strict=True)) - 1
            )
        added = statistics.median(slowdowns)
        print(
            "{}: {:.1%} ({:.1%} to {:.1%})".format(title, added, *interval_of_median(slowdowns)), flush=True
        )
        targets[f"at most 1% with {title}"] = added <= 0.01
    check(targets)


if __name__ == "__main__":
    main()
