"""A loader for each source of models, and the table of them."""
