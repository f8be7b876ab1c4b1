"""Protocols, grids of runs, the record store, the parallel runner and statistics."""
