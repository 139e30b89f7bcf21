"""The usual first mistakes, each with the line and the remedy that its error must show."""

import math

import jax.numpy as jnp
import numpy as np

import cogfit
from tests.engine.plain_plugins import RATE

WEIGHTS = jnp.array([0.1, 0.7])


class Base(cogfit.Learner):
    parameters = (RATE,)

    def init(self, p, trial):
        return jnp.zeros(trial.n_options)

    def learn(self, p, state, trial, outcome):
        return state + p.learning_rate * outcome.chosen * (outcome.reward - state)


class PythonIf(Base):
    def learn(self, p, state, trial, outcome):
        if outcome.reward > 0:
            return state + p.learning_rate
        return state


class UsesNumpy(Base):
    def learn(self, p, state, trial, outcome):
        return state + np.tanh(p.learning_rate)


class UsesMath(Base):
    def learn(self, p, state, trial, outcome):
        return state + math.exp(p.learning_rate)


class InPlace(Base):
    def learn(self, p, state, trial, outcome):
        state[outcome.choice] += p.learning_rate
        return state


class SinglePrecision(Base):
    def learn(self, p, state, trial, outcome):
        step = WEIGHTS[0] * p.learning_rate
        return state + step * outcome.chosen


class Growing(Base):
    def learn(self, p, state, trial, outcome):
        return jnp.append(state, outcome.reward)


class Shrinking(Base):
    def learn(self, p, state, trial, outcome):
        return state[outcome.choice] + p.learning_rate


class NoReturn(Base):
    def elapse(self, p, state, trial):
        state = 0.9 * state


class Undeclared(Base):
    def learn(self, p, state, trial, outcome):
        return state + p.learnig_rate


class SetsItself(Base):
    def learn(self, p, state, trial, outcome):
        outcome.reward = 2 * outcome.reward
        return state


class NanGradient(Base):
    def learn(self, p, state, trial, outcome):
        harmless = jnp.where(state > 0, jnp.log(state), 0)
        size = jnp.sqrt(state**2)
        return super().learn(p, state, trial, outcome) + 0.01 * (harmless + size)


MISTAKES = [
    (PythonIf, "if outcome.reward > 0:", "jnp.where"),
    (UsesNumpy, "np.tanh(p.learning_rate)", "import jax.numpy as jnp"),
    (UsesMath, "math.exp(p.learning_rate)", "jnp.exp"),
    (InPlace, "state[outcome.choice] += p.learning_rate", ".at[i].add(y)"),
    (SinglePrecision, "step = WEIGHTS[0] * p.learning_rate", "make constants with numpy"),
    (Growing, "jnp.append(state, outcome.reward)", "fixed length"),
    (Shrinking, "return state[outcome.choice] + p.learning_rate", "the whole state"),
    (NoReturn, "def elapse(", "Return the whole state"),
    (Undeclared, "p.learnig_rate", "Did you mean 'learning_rate'"),
    (SetsItself, "outcome.reward = 2", "in the state"),
]
