"""A JSON schema as a grammar that admits a valid value however it is spelled.

llguidance's own compiler fixes the order of keys and the spelling of each value. A model that is barred
from the spelling that it has in mind writes another value.
"""
