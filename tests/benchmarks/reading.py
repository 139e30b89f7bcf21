"""How long `cogfit.read` takes on a million rows, beside `pandas.read_csv` on the same file.

Run as `python -m tests.benchmarks.reading`. The target is a ratio of at most 3.
"""

import functools
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import cogfit

ROWS = 1_000_000
TRIALS = 200


def cases():
    """Name, table, arguments of `to_csv` and `read_csv`, and arguments of `cogfit.read`."""
    rng = np.random.default_rng(0)
    person, trial = np.divmod(np.arange(ROWS), TRIALS)
    bare = pd.DataFrame(
        {"subject": person, "choice": rng.integers(1, 3, ROWS), "reward": rng.integers(0, 2, ROWS)}
    )
    usual = bare.assign(
        trial=trial + 1,
        block=trial // 20,
        choice=rng.integers(1, 5, ROWS),
        reward=rng.normal(30, 30, ROWS).round().astype(int),
        rt=rng.lognormal(7, 0.4, ROWS).round(4),
    )
    named = usual.assign(
        subject=np.char.zfill(person.astype(str), 5),
        trial=trial % 20,
        choice=rng.choice(["left", "right", "None"], ROWS, p=[0.49, 0.49, 0.02]),
        reward=rng.normal(size=ROWS),
    )
    blocks = {"reset": "block", "missing": ["None"]}
    yield "three integer columns", bare, {}, {}
    yield "trial, block and reaction time", usual, {}, {}
    yield "padded IDs, named keys, resets", named, {}, blocks
    yield "semicolons and decimal commas", named, {"sep": ";", "decimal": ","}, blocks
    yield "shuffled rows", usual.sample(frac=1, random_state=0), {}, {}


def seconds(function, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trials.csv"
        for name, frame, dialect, arguments in cases():
            frame.to_csv(path, index=False, **dialect)
            plain = seconds(functools.partial(pd.read_csv, path, **dialect))
            ours = seconds(functools.partial(cogfit.read, path, **arguments))
            print(f"{name:32} read_csv {plain:.3f} s  read {ours:.3f} s  ratio {ours / plain:.2f}")
    small = next(cases())[1].head(TRIALS)
    print(f"a DataFrame of {TRIALS} rows: {1e3 * seconds(lambda: cogfit.read(small), 20):.1f} ms")


if __name__ == "__main__":
    main()
