"""Every real dataset loads and fits, with the likelihood of a plain loop over its raw rows."""

import collections
import csv
import math

import numpy as np
import pandas as pd
import pytest
import scipy.io

import cogfit
from cogfit import DataError

DELTA = {"learning_rate": 0.3, "prior_mean": 0.25}
KALMAN = {"prior_mean": 0.25, "prior_var": 9.0, "innovation_var": 0.5, "noise_var": 2.0}

Row = collections.namedtuple(
    "Row", "subject choice reward block context offered forced", defaults=[0, 0, None, False]
)


def plain_loop(rows, options, learner, beta):
    """Log-likelihoods by subject. A choice or reward of None is a missed or hidden one."""
    total, block, memory = {}, {}, {}
    for row in rows:
        total.setdefault(row.subject, 0.0)
        if block.get(row.subject) != [row.block]:
            block[row.subject], memory[row.subject] = [row.block], {}
        mean, var = memory[row.subject].setdefault(
            row.context, (dict.fromkeys(options, 0.25), dict.fromkeys(options, 9.0))
        )
        for option in options:
            var[option] += 0.5
        if row.choice is None:
            continue
        if not row.forced:
            norm = sum(math.exp(beta * mean[option]) for option in row.offered or options)
            total[row.subject] += beta * mean[row.choice] - math.log(norm)
        if row.reward is not None:
            gain = 0.3 if learner == "delta" else var[row.choice] / (var[row.choice] + 2.0)
            mean[row.choice] += gain * (row.reward - mean[row.choice])
            var[row.choice] = gain * 2.0
    return total


def check(data, rows, beta):
    for learner, params in ("delta", DELTA), ("kalman", KALMAN):
        found = cogfit.loglik(f"{learner}+softmax", data, {**params, "inverse_temperature": beta})
        expected = plain_loop(rows, data.options, learner, beta)
        assert found.to_dict() == pytest.approx(expected, rel=1e-10)
    some = data.select(data.subjects[1:4])
    model = cogfit.Model("delta+softmax", fixed={"prior_mean": 0.25})
    table = cogfit.fit(model, some).table
    at_fixed = plain_loop(
        [r for r in rows if r.subject in some.subjects], data.options, "delta", beta
    )
    assert (table.nll <= -pd.Series(at_fixed)[table.index]).all()
    assert (table.nll <= some.chance_nll + 1e-6).all()
    answered = collections.Counter(r.subject for r in rows if r.choice is not None and not r.forced)
    assert table.n.tolist() == [answered[subject] for subject in some.subjects]


@pytest.fixture
def folder(shared):
    return shared / "data"


def records(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_speekenbrink(folder, speekenbrink):
    path = folder / "speekenbrink2015.csv"
    rows = [Row(int(r["id2"]), int(r["deck"]), float(r["payoff"])) for r in records(path)]
    check(speekenbrink, rows, 0.05)
    with pytest.raises(DataError, match=r"'trial' repeats within participant 1.*subject="):
        cogfit.read(path, subject="id", choice="deck", reward="payoff")
    with pytest.raises(DataError, match="column 'rt'; the limit is"):
        cogfit.read(path, subject="id2", choice="rt", reward="payoff")


def test_gershman(folder):
    path = folder / "gershman2018_exp2.csv"
    with pytest.raises(DataError, match="reset='block'"):
        cogfit.read(path)
    rows = [
        Row(int(r["subject"]), int(r["choice"]), float(r["reward"]), r["block"])
        for r in records(path)
    ]
    check(cogfit.read(path, reset="block"), rows, 0.2)


def test_resets_equal_the_sum_over_blocks(folder):
    frame = pd.read_csv(folder / "gershman2018_exp2.csv")
    params = {**KALMAN, "inverse_temperature": 0.2}
    whole = cogfit.loglik("kalman+softmax", cogfit.read(frame, reset="block"), params)
    parts = sum(cogfit.loglik("kalman+softmax", rows, params) for _, rows in frame.groupby("block"))
    np.testing.assert_allclose(whole, parts, rtol=1e-12)


def test_bahrami(folder):
    path = folder / "bahrami2020.csv"
    data = cogfit.read(path, subject="id")
    assert (len(data.subjects), (data.choice < 0).sum()) == (965, 4934)
    rows = [
        Row(
            int(r["id"]),
            *((int(r["choice"]), float(r["reward"])) if r["choice"] != "NaN" else (None, None)),
        )
        for r in records(path)
    ]
    check(data, rows, 0.1)


def test_cbm(folder):
    path = folder / "cbm_example.csv"
    rows = [Row(int(r["subject"]), int(r["action"]), float(r["outcome"])) for r in records(path)]
    check(cogfit.read(path), rows, 2.0)


TURI = {"choice": "ACC", "missing": [-1], "reset": "condition", "context": "pair"}


def test_turi(folder):
    path = folder / "turi2017.csv"
    with pytest.raises(DataError, match=r"'ACC' has -1.*missing=\[-1\]"):
        cogfit.read(path, choice="ACC")
    with pytest.raises(DataError, match="reset='condition'"):
        cogfit.read(path, choice="ACC", missing=[-1])
    choices = {"0": 0, "1": 1, "-1": None}
    rows = [
        Row(r["Participant"], choices[r["ACC"]], float(r["reward"]), r["condition"], r["pair"])
        for r in records(path)
    ]
    check(cogfit.read(path, **TURI), rows, 3.0)


def test_raw_psychopy_files_agree_with_the_tidy_export(folder):
    derive = {
        "choice": "(Response.keys == Correct).where(Response.keys != 'None')",
        "reward": "Fb1.where(Response.keys == Correct, Fb2) == 'stim_fb/posf.jpg'",
    }
    with pytest.raises(DataError, match=r"'P01' span several files.*reset='file'"):
        cogfit.read(folder / "turi2017_psychopy", derive=derive)
    raw = cogfit.read(folder / "turi2017_psychopy", derive=derive, reset="file", context="Pair")
    tidy = cogfit.read(folder / "turi2017.csv", **TURI).select(["P01", "P02"])
    # The export lists the visits in another order.
    a = np.lexsort((raw.frame.StimCondition.iloc[raw.row], raw.frame.Participant.iloc[raw.row]))
    b = np.lexsort((tidy.frame.condition.iloc[tidy.row], tidy.frame.Participant.iloc[tidy.row]))
    for name in "choice", "reward", "context", "reset":
        np.testing.assert_array_equal(getattr(raw, name)[a], getattr(tidy, name)[b])
    model = cogfit.Model("delta+softmax", fixed={"prior_mean": 0.25})
    np.testing.assert_allclose(
        cogfit.fit(model, raw).table.nll, cogfit.fit(model, tidy).table.nll, atol=1e-5
    )


def test_steingroever(folder):
    names = {"choice": "choice", "win": "wi", "loss": "lo"}
    paths = {key: folder / "steingroever2015" / f"{name}_100.csv" for key, name in names.items()}
    data = cogfit.read(cogfit.from_wide(**paths), derive={"reward": "win + loss"})
    tables = [list(csv.reader(path.read_text().splitlines()[1:])) for path in paths.values()]
    rows = [
        Row(choices[0], int(choices[t]), float(wins[t]) + float(losses[t]))
        for choices, wins, losses in zip(*tables, strict=True)
        for t in range(1, 101)
    ]
    check(data, rows, 0.01)


def test_collins(folder):
    mat = scipy.io.loadmat(folder / "collins2012.mat", squeeze_me=True)
    frame = pd.DataFrame(mat["expe_data"], columns=mat["columns"])
    data = cogfit.read(
        frame, subject="subno", reward="rew", missing=[-1], reset="block", context="stimseq"
    )
    assert len(set(data.lengths)) > 1
    rows = [
        Row(int(r.subno), int(r.choice) if r.choice > 0 else None, r.rew, r.block, r.stimseq)
        for r in frame.itertuples()
    ]
    check(data, rows, 3.0)


def test_everything_at_once():
    rng = np.random.default_rng(0)
    rows = []
    for subject, length in enumerate([90, 60, 75, 120]):
        for t in range(length):
            offered = tuple(rng.choice(list("abcd"), 2, replace=False).tolist())
            choice = None if rng.random() < 0.1 else offered[0]
            reward = None if rng.random() < 0.1 else rng.normal()
            rows.append(Row(subject, choice, reward, t // 30, rng.integers(3), offered, t % 7 == 0))
    frame = pd.DataFrame(rows)
    frame[["left", "right"]] = [sorted(offered) for offered in frame.pop("offered")]
    frame["trial"] = frame.groupby(["subject", "block"]).cumcount()
    arguments = {"reset": "block", "context": "context", "offered": ["left", "right"]}
    shuffled = frame.sample(frac=1, random_state=0)
    check(cogfit.read(shuffled, forced="forced", **arguments), rows, 1.5)


def test_a_participant_with_no_scored_trial_gets_a_status(folder):
    frame = pd.read_csv(folder / "cbm_example.csv").query("subject <= 2")
    frame["action"] = frame.action.where(frame.subject == 1)
    table = cogfit.fit(cogfit.Model("delta+softmax", fixed={"prior_mean": 0.25}), frame).table
    assert table.n.tolist() == [100, 0]
    assert table.status[2] != table.status[1]
    assert np.isnan(table.learning_rate[2])


def test_other_columns_come_back_aligned_with_the_input(folder):
    frame = pd.read_csv(folder / "gershman2018_exp2.csv").query("subject <= 2")
    frame = frame.sample(frac=1, random_state=0)
    model = cogfit.Model("delta+softmax", fixed={"prior_mean": 0.25})
    trials = cogfit.fit(model, cogfit.read(frame, reset="block")).trials()
    pd.testing.assert_frame_equal(trials[frame.columns], frame)
