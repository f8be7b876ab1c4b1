"""Methods that solve linear systems or eigenproblems in place of training a network."""
