"""What the methods share: rows and their domains, scaling, linear algebra and a minimiser."""
