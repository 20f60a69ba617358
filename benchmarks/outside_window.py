"""Measures the time that torchprof adds to a step of tiny_transformer.py while no window is open.

The effect is smaller than the difference between two unprofiled processes, hence the many repeats.
"""

from turns import NEVER, check, compare, parse_options, torchprof

SIDES = {
    "range marker": torchprof(SCHEDULE=NEVER),
    "py: marker": torchprof(SCHEDULE=NEVER, STEP="py:torch.nn.TransformerEncoder.forward"),
}


def main() -> None:
    added, _ = compare("transformer", SIDES, parse_options(__doc__, repeats=30))
    check({f"at most 2% outside a window, with a {name}": added[name] <= 0.02 for name in SIDES})


if __name__ == "__main__":
    main()
