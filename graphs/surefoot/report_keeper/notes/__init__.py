"""Reading Markdown that people edit, and changing it without disturbing what is theirs."""
