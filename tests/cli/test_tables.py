import numpy as np
import pandas as pd
import pytest

from cogfit._cli.tables import table_text

COLUMNS = ["estimate", "se", "statistic", "df", "p", "lower", "upper"]


@pytest.mark.parametrize("term", ["age", "C(payoff_group)[T.3]", "C(diagnosis)[T.bipolar]:age" * 2])
def test_a_rows_numbers_stay_on_one_line_under_its_labels(term):
    parameters = ["learning_rate", "inverse_temperature"]
    index = pd.MultiIndex.from_product([parameters, ["Intercept", term]])
    values = -np.arange(1001, 1029).reshape(4, 7) / 1e4
    text = table_text(pd.DataFrame(values, index, COLUMNS), 78)
    lines = text.splitlines()
    assert max(map(len, lines)) <= 78
    rows = [[f"{value:.4g}" for value in row] for row in values]
    assert all(row in [line.split()[-7:] for line in lines] for row in [COLUMNS, *rows])
    assert text.split() == [
        *COLUMNS,
        *[parameters[0], "Intercept", *rows[0], term, *rows[1]],
        *[parameters[1], "Intercept", *rows[2], term, *rows[3]],
    ]


def test_a_wide_matrix_numbers_its_columns():
    names = [f"surprise_delta+sticky_{i}(softmax)" for i in range(5)]
    table = pd.DataFrame(np.arange(25).reshape(5, 5), names, names)
    header, *rows = (line.split() for line in table_text(table, 78).splitlines())
    assert header == ["(1)", "(2)", "(3)", "(4)", "(5)"]
    assert rows == [[header[i], names[i], *map(str, table.iloc[i])] for i in range(5)]
    assert table_text(table, 300).split()[:5] == names


def test_columns_that_cannot_fit_go_on_below():
    table = pd.DataFrame({f"parameter_{i}": [i + 0.5] for i in range(20)})
    text = table_text(table, 78)
    assert max(map(len, text.splitlines())) <= 78
    assert {*table.columns, *map(str, table.iloc[0])} <= set(text.split())


def test_a_long_table_says_that_it_is_cut():
    table = pd.DataFrame(0.1234, [f"{'x' * 40}{i}" for i in range(70)], COLUMNS)
    assert table_text(table, 78).endswith("... and 10 more rows")


def test_a_group_effect_and_its_p_value_are_printed_on_one_line(cli, choices):
    frame = choices.frame.assign(payoff_group=choices.frame["subject"] % 2)
    frame.to_csv("choices.csv", index=False)
    ended = cli(
        "group choices.csv --model delta+softmax --fixed prior_mean=0.5 "
        "--predictors '~ C(payoff_group)' --out r"
    )
    lines = ended.out.splitlines()
    assert max(map(len, lines)) <= 80
    for row in pd.read_csv("r/delta+softmax.group.effects.csv").dropna(subset="p").itertuples():
        assert any({f"{row.estimate:.4g}", f"{row.p:.4g}"} <= set(each.split()) for each in lines)
    assert any({"estimate", "p"} <= set(line.split()) for line in lines)
