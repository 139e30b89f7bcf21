import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from cogfit._report.plots.window import Window

VALUES = st.floats(-1e15, 1e15) | st.floats(0, 1) | st.sampled_from([0, 1, np.inf, -np.inf])


@given(st.lists(VALUES, min_size=1, max_size=30))
def test_every_value_lands_on_the_axis_in_order(values):
    values, ax = np.sort(np.array(values, dtype=float)), Figure().subplots()
    window = Window.around(values)
    window.apply(ax, "x")
    placed, (left, right) = window.place(values), ax.get_xlim()
    assert (left < placed).all() and (placed < right).all() and (np.diff(placed) >= 0).all()


def test_one_wild_value_leaves_the_scale_to_the_others():
    for count in 3, 9, 1000:
        window = Window.around([*np.linspace(1, 2, count), 1e12])
        assert (window.low, window.high, window.below, window.above) == (1, 2, False, True)


def test_values_over_many_decades_get_a_log_scale_with_zero_below_it():
    window = Window.around([0, *np.geomspace(1e-3, 1e3, 50)])
    assert window.log and window.below and not window.above
    assert not Window.around(np.linspace(0, 1, 50)).log
