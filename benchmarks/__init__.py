"""Timings of tlcore beside its peers. They need Linux, the real data and the `peers` and `suite` extras."""
