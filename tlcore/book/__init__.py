"""The build of the book: its kernels, the notebooks' parameters, its tally of runs, and Sphinx."""
