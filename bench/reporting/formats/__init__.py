"""A table in each format. Users' text stays text in all of them."""
