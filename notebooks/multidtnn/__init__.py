"""What the chapters on MultiDTNN share."""
