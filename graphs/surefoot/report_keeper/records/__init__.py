"""What a record is: names, units, values, dates, and the history that they add up to."""
