"""Members that run a graph of their own: a compiled one, or an assistant on another deployment."""
