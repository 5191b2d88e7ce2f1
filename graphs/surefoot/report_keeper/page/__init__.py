"""The dashboard: one HTML page that draws a person's records in the browser."""
