"""The precisions at which a local model can be loaded."""

PRECISIONS = ("auto", "int8", "int4", "bfloat16", "float16", "float32")
