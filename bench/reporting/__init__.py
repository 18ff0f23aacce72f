"""From numbers to files: results, tables and the result folder."""
