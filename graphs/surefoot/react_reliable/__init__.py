"""`react-reliable`: a ReAct agent with all five reliability features."""
