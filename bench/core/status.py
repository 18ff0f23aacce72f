"""How a piece of work, and so a row of the results, can end."""

OK = "ok"
FAILED = "failed"
NOT_APPLICABLE = "not applicable"
