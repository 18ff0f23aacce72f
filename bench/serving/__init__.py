"""A trained model with its rule, which answers the rows of a table."""
