import attrs
import numpy as np
import pytest

import cogfit
from cogfit_builtin.optimizers.brent import Brent
from cogfit_builtin.optimizers.lbfgsb import Lbfgsb
from cogfit_builtin.optimizers.multistart import Multistart
from tests.plugins.optimizers.problems import bowls


@attrs.frozen
class StaysPut(cogfit.LocalOptimizer):
    calls: list = attrs.field(factory=list)

    def descend(self, problems, which, starts, iterations=None):
        self.calls.append((starts, iterations))
        return cogfit.Solutions(starts, problems.value(which, starts), np.ones(len(which), bool))


def test_screens_then_runs_briefly_then_finishes_the_best():
    inner = StaysPut()
    optimizer = Multistart(inner, starts=4, design="grid", screen=5, short=7, keep=2)
    found = optimizer.minimize(bowls([[1.1]]))
    (screened, short), (kept, full) = inner.calls
    np.testing.assert_allclose(screened.ravel(), [1.25, 0.75, 1.75, 0.25])
    np.testing.assert_allclose(kept.ravel(), [1.25, 0.75])
    assert (short, full) == (7, None)
    assert (found.starts[0], found.hits[0]) == (4, 1)


def test_hits_count_the_starts_in_the_best_basin():
    def two_wells(x):
        return (x[0] ** 2 - 1) ** 2 + 0.1 * x[0]

    name = "multistart(lbfgsb, starts=8, design='grid', screen=1, short=0)"
    found = cogfit.minimize(two_wells, [(-1.2, 1.2)], name)
    assert (found.starts, found.hits) == (8, 4)
    assert found.x == pytest.approx(np.roots([4, 0, -4, 0.1]).min(), abs=1e-5)


def test_follows_the_scale_and_box_of_what_it_wraps():
    assert (Multistart(Brent()).scale, Multistart(Brent()).needs_box) == ("natural", True)
    assert (Multistart(Lbfgsb()).scale, Multistart(Lbfgsb()).needs_box) == ("transformed", False)
