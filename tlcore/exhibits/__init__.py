"""Tables, figures and diagrams, the papers' printed values, and the verdicts on their claims."""
