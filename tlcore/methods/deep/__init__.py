"""The deep methods. Each is a loss term on the loop in `tlcore.methods.trainer`."""
