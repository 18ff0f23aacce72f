"""What every stage uses: errors, evidence, labels, files, hashes and messages."""
