"""Evaluation, benchmarks and the papers' own methods. The door never imports this."""
