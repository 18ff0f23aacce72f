"""Rows: datasets, users' files and splits. Only this stage holds test labels."""

from .data import Data as Data  # the first release pickled it under this name
