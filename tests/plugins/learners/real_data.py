"""The Iowa gambling and working-memory datasets."""

import pandas as pd
from scipy.io import loadmat

import cogfit


def iowa(shared):
    """Steingroever et al. (2015)."""
    folder = shared / "data" / "steingroever2015"
    rows = cogfit.from_wide(
        choice=folder / "choice_100.csv", win=folder / "wi_100.csv", loss=folder / "lo_100.csv"
    )
    return cogfit.read(rows, derive={"reward": "win + loss"})


def collins(shared):
    """Collins & Frank (2012). The set size is in the column `ns`."""
    stored = loadmat(shared / "data" / "collins2012.mat", squeeze_me=True)
    rows = pd.DataFrame(stored["expe_data"], columns=stored["columns"])
    return cogfit.read(
        rows, subject="subno", reward="rew", context="stimseq", reset="block", missing=[-1]
    )
