"""A cogfit plugin: the experience-weighted attraction learner."""

from collections.abc import Iterator

import jax.numpy as jnp

from cogfit import Belief, Learner, Outcome, Parameter, Params, Plugin, State, Trial, hookimpl

PAYOFF_DECAY = Parameter("phi", (0, 1), doc="the share of past payoffs that survives a choice")
EXPERIENCE_DECAY = Parameter("rho", (0, 1), doc="the share of experience that survives a choice")


class Ewa(Learner):
    """Experience-weighted attraction: the more an option is tried, the less one outcome counts."""

    source = "Camerer & Ho (1999); den Ouden et al. (2013)"
    parameters = (PAYOFF_DECAY, EXPERIENCE_DECAY)

    def init(self, p: Params, trial: Trial) -> State:
        return jnp.zeros(trial.n_options), jnp.zeros(trial.n_options)

    def belief(self, p: Params, state: State, trial: Trial) -> Belief:
        return Belief(state[0] / jnp.maximum(state[1], 1))  # payoffs over experience

    def learn(self, p: Params, state: State, trial: Trial, outcome: Outcome) -> State:
        (payoffs, n), c = state, outcome.choice
        return payoffs.at[c].mul(p.phi).at[c].add(outcome.reward), n.at[c].set(p.rho * n[c] + 1)


@hookimpl
def cogfit_plugins() -> Iterator[type[Plugin]]:
    yield Ewa
