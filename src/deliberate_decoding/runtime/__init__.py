"""Runs deliberations on a backend, for threads and for asyncio."""
