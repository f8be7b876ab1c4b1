"""The roles that a column of a table can have, and the schema that gives each column its role."""
