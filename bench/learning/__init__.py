"""From features to evidence: models and their training."""
