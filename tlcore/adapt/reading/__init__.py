"""Readers of the user's own files: folders of images or texts, tables, and arrays."""
