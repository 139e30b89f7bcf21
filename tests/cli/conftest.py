import shlex
from typing import NamedTuple

import pytest

import cogfit
from cogfit._cli.app import main


class Ended(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def text(self):
        """What was printed, whatever the line breaks."""
        return " ".join(self.out.split())


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def run(line, code=0):
        ended = Ended(main(shlex.split(line)), *capsys.readouterr())
        assert ended.code == code, ended.err
        return ended

    return run


@pytest.fixture(scope="session")
def simulated():
    params = {"learning_rate": 0.3, "prior_mean": 0.5, "inverse_temperature": 4}
    return cogfit.simulate("delta+softmax", "reversal(trials=80)", params, subjects=6, seed=0)


@pytest.fixture
def choices(simulated, tmp_path):
    """The simulated data, also saved as choices.csv."""
    simulated.frame.to_csv(tmp_path / "choices.csv", index=False)
    return cogfit.read(tmp_path / "choices.csv")


@pytest.fixture
def no_fitting(monkeypatch):
    """Call it, and from then on any fit fails the test."""

    def forbid():
        for name in "fit", "fit_group", "recover", "recover_models":
            monkeypatch.setattr(cogfit, name, lambda *_, **__: pytest.fail("A fit began."))

    return forbid
