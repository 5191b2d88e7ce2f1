"""`report-keeper`: daily reports in which code does every number and every write."""
