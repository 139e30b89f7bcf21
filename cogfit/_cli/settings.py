"""An analysis as plain values, filled from flags or from TOML. The docstrings are the help."""

from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
from cyclopts import Parameter

from cogfit._cli import flags
from cogfit._cli.flags import Column, Count, Expression, Name, columns_or_none, named, several

CAN_BE_FALSE = ("subject", "reward", "trial", "reset")
Criterion = Literal["bic", "aic", "aicc", "log_evidence"]
File = Annotated[Path | None, Parameter(metavar="FILE")]


@flags.section(flags.DATA)
@attrs.frozen(kw_only=True)
class Reading:
    """The arguments of `cogfit.read`.

    Attributes:
        subject: Names the participant. Repeat it if several columns do so together. With
            --no-subject each file is one participant.
        choice: The option chosen. By default `choice` or `action`.
        reward: By default `reward` or `outcome`.
        options: All options, in order. By default those seen.
        trial: Orders the trials. By default `trial`; --no-trial keeps the order of the rows.
        where: The rows to keep, as in "phase == 'main'".
        derive: Columns to compute, as in "reward=win + loss".
        reset: Learning starts afresh when this changes. --no-reset says that it carries on.
        missing: Choice codes that mean no response.
        context: Stimuli or states, each with its own values.
        offered: Columns that name the options on offer.
        forced: A column or an expression: trials that teach but are not scored.
        outcomes: For each option, the column with the outcome shown for it. A negative label
            needs the form --outcomes=-1=left.
        two_step: For the two-step task with a row a trial: the columns of the first choice,
            the second state and the second choice.
        participants: Keep only these.
        separator: Where the one found is wrong. `tab` is a tab.
        decimal: A point or a comma, which settles what 1,234 is.
        encoding: Where the one found is wrong.
        sheet: Of an Excel file, by name, or else by position from 0.
    """

    subject: Annotated[tuple[str, ...] | None, columns_or_none("subject")] = None
    choice: Column = None
    reward: Annotated[tuple[str, ...] | None, columns_or_none("reward")] = None
    options: Annotated[tuple[str, ...] | None, several("LABEL...")] = None
    trial: Annotated[tuple[str, ...] | None, columns_or_none("trial")] = None
    where: Expression = None
    derive: Annotated[dict[str, str], named("NAME=EXPR...")] = attrs.field(factory=dict)
    reset: Annotated[tuple[str, ...] | None, columns_or_none("reset")] = None
    missing: Annotated[tuple[str, ...] | None, several("LABEL...")] = None
    context: Column = None
    offered: Annotated[tuple[str, ...] | None, several("COLUMN...")] = None
    forced: Expression = None
    outcomes: Annotated[dict[str, str], named("LABEL=COLUMN...")] = attrs.field(factory=dict)
    two_step: Annotated[tuple[str, ...] | None, several("A STATE B")] = None
    participants: Annotated[tuple[str, ...] | None, several("ID...")] = None
    separator: Annotated[str | None, Parameter(metavar="CHAR")] = None
    decimal: Annotated[str | None, Parameter(metavar="CHAR")] = None
    encoding: Name = None
    sheet: Name = None


@flags.section(flags.MODELS)
@attrs.frozen(kw_only=True)
class Settings:
    """The keywords of `cogfit.Model`.

    Attributes:
        fixed: As in noise_var=16. Like the next four, it applies to each model that has the
            parameter.
        bounds: As in prior_mean=-200,200. An empty end stays open.
        transforms: The scale to search on, as in prior_mean=asinh.
        priors: As in "learning_rate=beta(2, 2)".
        formulas: Variation within a participant, as in "learning_rate ~ condition".
    """

    fixed: Annotated[dict[str, Any], named("NAME=X...")] = attrs.field(factory=dict)
    bounds: Annotated[dict[str, Any], named("NAME=LOW,HIGH...")] = attrs.field(factory=dict)
    transforms: Annotated[dict[str, str], named("NAME=SCALE...")] = attrs.field(factory=dict)
    priors: Annotated[dict[str, str], named("NAME=PRIOR...")] = attrs.field(factory=dict)
    formulas: Annotated[dict[str, str], named("FORMULA...")] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class NamedModel(Settings):
    """A model whose own settings go before the shared ones. `label` names it in the results."""

    name: str
    label: str | None = None


@flags.section(flags.SEARCH)
@attrs.frozen(kw_only=True)
class Search:
    """The keywords of `cogfit.fit`.

    Attributes:
        optimizer: As in "de(population=60)". The default adapts its effort to each participant.
        starts: A fixed number of starting points.
        pin: By default a redundant parameter is held at one value, at no cost in likelihood.
        executor: A Dask scheduler. By default, this machine's cores do the work.
        progress: By default a bar is shown on a terminal.
    """

    optimizer: Name = None
    starts: Count = None
    pin: Annotated[bool, Parameter(negative="--no-pin")] = True
    executor: Annotated[str | None, Parameter(metavar="ADDRESS")] = None
    progress: Annotated[bool | None, Parameter(negative="--no-progress")] = None


@flags.section(flags.ANALYSIS)
@attrs.frozen(kw_only=True)
class Checks:
    """What is worked out from the individual fits.

    Attributes:
        criterion: Ranks the models. By default BIC, or log evidence if all have priors.
        intervals: Add intervals for each participant's estimates.
        level: Of the intervals. By default 0.95.
        trials: Write each trial's probabilities, beliefs and prediction errors.
        identifiability: Say which parameters the data cannot tell apart.
        cross_validate: Predict held-out blocks, or later trials from earlier ones.
        test: A likelihood-ratio test of null values, as in stickiness=0, in each model that has
            the parameter.
        test_method: By default the test simulates where theory falls short, which is slow.
            `asymptotic` never does, and `bootstrap` always does.
        replicates: For each participant's simulated test. By default as many as it needs.
    """

    criterion: Annotated[Criterion | None, Parameter(metavar="NAME")] = None
    intervals: Annotated[
        Literal["profile", "wald", "bootstrap"] | None, Parameter(metavar="METHOD")
    ] = None
    level: Annotated[float, Parameter(metavar="X")] = 0.95
    trials: bool = False
    identifiability: bool = False
    cross_validate: Annotated[Literal["block", "forward"] | None, Parameter(metavar="BY")] = None
    test: Annotated[dict[str, Any], named("NAME=X...")] = attrs.field(factory=dict)
    test_method: Annotated[
        Literal["auto", "asymptotic", "bootstrap"], Parameter(metavar="METHOD")
    ] = "auto"
    replicates: Count = None


@flags.section(flags.ANALYSIS)
@attrs.frozen(kw_only=True)
class Recovery:
    """The arguments of `cogfit.recover`.

    Attributes:
        task: From `cogfit list tasks`, or a file of payoffs with a column an option.
        ranges: True values: a range to draw from, or one number. By default the plausible range.
        subjects: Agents for each model. By default 100.
        criterion: Picks the winner among several models. By default BIC.
    """

    task: Annotated[str, Parameter(metavar="NAME")]
    ranges: Annotated[dict[str, Any], named("NAME=LOW,HIGH...")] = attrs.field(factory=dict)
    subjects: Count = None
    criterion: Annotated[Literal["bic", "aic"], Parameter(metavar="NAME")] = "bic"


@attrs.frozen(kw_only=True)
class Predictive:
    """The arguments of `cogfit.predictive_check`."""

    task: str | None = None
    payoffs: dict[str, str] | tuple[str, ...] = attrs.field(factory=dict)
    by: str | None = None
    repeats: int = 200
    level: float = 0.95


@flags.section(flags.ANALYSIS)
@attrs.frozen(kw_only=True)
class Grouping:
    """The arguments of `cogfit.fit_group` and `cogfit.sample_posterior`.

    Attributes:
        predictors: Of every parameter's group mean ("~ group + age"), or of one
            ("learning_rate ~ age").
        covariates: A table of predictors with a row a participant. By default they are columns
            of the data.
        covariance: `full` estimates the parameters' correlations too.
        level: Of the intervals. By default 0.95.
        draws: Points that correct each participant's Laplace approximation: 0 or a power of 2.
        iterations: The most to run.
        nuts: Also sample the full posterior. Needs the extra [bayes].
        chains: For NUTS. By default 4.
        warmup: Steps that tune each chain. By default 500.
        samples: Kept from each chain. By default 1000.
        target_accept: By default 0.9. Raise it if steps diverge.
    """

    predictors: Annotated[dict[str, str], named("FORMULA...")] = attrs.field(factory=dict)
    covariates: File = None
    covariance: Annotated[Literal["diagonal", "full"], Parameter(metavar="NAME")] = "diagonal"
    level: Annotated[float, Parameter(metavar="X")] = 0.95
    draws: Count = None
    iterations: Count = None
    nuts: bool = False
    chains: Annotated[int, flags.WHOLE] = 4
    warmup: Annotated[int, flags.WHOLE] = 500
    samples: Annotated[int, flags.WHOLE] = 1000
    target_accept: Annotated[float, Parameter(metavar="X")] = 0.9


@flags.section(flags.OUTPUT)
@attrs.frozen(kw_only=True)
class Output:
    """Where the results go.

    Attributes:
        out: For the results, and for checkpoints from which a stopped fit resumes.
        overwrite: Replace results that came from other data or settings.
    """

    out: Annotated[Path | None, Parameter(metavar="FOLDER")] = None
    overwrite: bool = False


@attrs.frozen(kw_only=True)
class Analysis:
    """Everything that one command does. A part that is None is left out."""

    models: tuple[NamedModel, ...]
    files: tuple[str, ...] = ()
    data: Reading = Reading()
    parameters: Settings = Settings()
    search: Search = Search()
    checks: Checks = Checks()
    recovery: Recovery | None = None
    predictive: Predictive | None = None
    group: Grouping | None = None
    output: Output = Output()
    seed: int = 0
    #: Whether each participant is fitted alone, given data.
    individual: bool = True
    report: bool = True


#: Python arguments that messages may name, and that are flags too.
ARGUMENTS = sorted(
    {
        field.name
        for part in (Reading, Settings, Search, Checks, Recovery, Grouping, Output)
        for field in attrs.fields(part)
    }
    | {"params", "seed", "strict"}
)
