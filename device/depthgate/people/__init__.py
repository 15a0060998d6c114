"""The encrypted store of people, their consent, and the audit log."""
