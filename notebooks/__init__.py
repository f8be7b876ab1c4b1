"""What the book's notebooks share. They import it as `tlcore.chapters`."""
