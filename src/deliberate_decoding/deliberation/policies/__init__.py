"""A policy says only how drafts are proposed."""
