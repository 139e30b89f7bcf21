import jax
import numpy as np
from scipy.special import log_ndtr

from cogfit_builtin.choice_rules._normal import log_cdf
from tests.plugins.choice_rules.largest_draw import hazard


def test_log_cdf_and_its_derivatives_are_accurate_in_both_tails():
    u = np.concatenate([-np.geomspace(40, 1e30, 200), np.linspace(-40, 30, 1401), [0.0]])
    with jax.enable_x64(True):
        value = log_cdf(u)
        slope = jax.vmap(jax.jacfwd(log_cdf))(u)
        bend = np.asarray(jax.vmap(jax.jacfwd(jax.jacfwd(log_cdf)))(u))
    np.testing.assert_allclose(value, log_ndtr(u), rtol=2e-12, atol=2e-16)
    np.testing.assert_allclose(slope, hazard(u), rtol=2e-12)
    near = u > -100
    np.testing.assert_allclose(bend[near], (-hazard(u) * (u + hazard(u)))[near], rtol=1e-9)
    np.testing.assert_allclose(bend[u < -1e5], -1, rtol=1e-9)
