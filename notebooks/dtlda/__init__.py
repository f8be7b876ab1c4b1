"""What the chapters on D-TLDA share."""
