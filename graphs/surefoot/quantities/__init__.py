"""Numbers, units, dates and times, read in the same way for grounding and the report keeper."""
