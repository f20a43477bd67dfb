"""The loop that plans, writes, checks and repairs an answer, and the policies that propose its drafts."""
