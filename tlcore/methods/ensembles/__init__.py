"""Methods that combine several classifiers by boosting."""
