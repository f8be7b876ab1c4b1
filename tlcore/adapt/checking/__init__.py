"""Judge the labels: strays, rows that a source shares, the estimated accuracy, and the verdict."""
