"""The base class for optimizers of one problem."""

import threading

import attrs
import numpy as np
import pytest
from scipy.optimize import minimize
from threadpoolctl import threadpool_info

import cogfit
from cogfit_builtin.optimizers.lbfgsb import Lbfgsb
from tests.plugins.optimizers.problems import bowls


class Powell(cogfit.SerialOptimizer):
    def search(self, problem):
        return minimize(problem, problem.start, method="Powell", bounds=problem.bounds).success


def test_a_scipy_wrapper_is_three_lines_and_its_searches_share_calls():
    centres = np.random.default_rng(0).uniform(-4, 4, (150, 2))
    problems = bowls(centres)
    found = Powell().descend(problems, np.arange(150), np.zeros((150, 2)))
    np.testing.assert_allclose(found.x, centres, atol=1e-3)
    assert problems.evaluations.sum() > 30 * len(problems.functions.calls)


def test_a_long_way_between_whole_numbers_takes_few_searches():
    problems = bowls([[100_000.2, -7]], -np.inf, np.inf, integer=True)
    assert Powell().minimize(problems).x.tolist() == [[100_000, -7]]
    assert problems.evaluations[0] < 600


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
@pytest.mark.parametrize("where", ["search", "function"])
def test_an_error_reaches_the_caller_and_leaves_no_thread(error, where):
    def fail(*_):
        raise error

    class Failing(cogfit.SerialOptimizer):
        def search(self, problem):
            return fail() if problem(problem.start + 1) > 2 else True

    problems, before = bowls([[1], [1], [4], [1]]), set(threading.enumerate())
    if where == "function":
        problems.functions.value = fail
    with pytest.raises(error):
        Failing().descend(problems, np.arange(4), np.zeros((4, 1)))
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


def test_gradients_are_refused_on_a_stepped_likelihood():
    with pytest.raises(cogfit.ModelError, match="moves in steps"):
        Lbfgsb().minimize(attrs.evolve(bowls([[1], [2]]), differentiable=False))


def test_lbfgsb_runs_on_one_blas_thread_and_then_gives_them_back():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    problems, during = bowls([[1], [2], [3]]), set()
    derivatives = problems.functions.derivatives
    problems.functions.derivatives = lambda *a: during.update(threads()) or derivatives(*a)
    before = threads()
    Lbfgsb().minimize(problems)
    assert during <= {1} and threads() == before
