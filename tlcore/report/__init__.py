"""Tables, plots and their style. Nothing here knows of a paper or a chapter."""
