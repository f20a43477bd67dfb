"""A turn in which the model may call tools."""
