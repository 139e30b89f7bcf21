"""The plots behind `cogfit.plot`, and what they share."""
