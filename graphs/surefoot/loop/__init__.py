"""The one agent loop. `graph.py` has the path of a turn, and each node has a file of its own.

START → agent → tools → reflect → agent → … → ground → END
          └→ approve → tools                     └→ agent   (ungrounded, retries left)
"""
