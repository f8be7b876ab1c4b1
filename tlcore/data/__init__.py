"""Data sets, readers, feature extractors and their cache."""
