"""The one agent loop. `graph.py` has the path of a turn, and each node has a file of its own.

START → agent → tools → reflect → agent → … → ground → END
                                                 └→ agent   (ungrounded, retries left)
"""
