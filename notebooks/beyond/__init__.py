"""What the chapters beyond the two papers share."""
