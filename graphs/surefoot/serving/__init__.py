"""What a deployment needs around the loop: settings, caps, users and their keys."""
