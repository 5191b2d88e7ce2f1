"""Reports, the overview and its charts, as text. Nothing here touches a store."""
