"""Rules that people type into a request: what each means, and the schema in which a model names them."""
