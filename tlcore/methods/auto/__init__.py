"""AutoTransfer, and the parts from which it is built."""
