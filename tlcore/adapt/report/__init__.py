"""The report that a job writes."""
