"""Fit a classifier to the features, and keep it as a model that opens in later versions."""
