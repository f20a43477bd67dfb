"""The ways of answering. `answering.py` picks one for each request."""
