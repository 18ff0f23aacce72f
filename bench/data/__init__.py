"""Rows: datasets, users' files and splits. Only this stage holds test labels."""
