"""Scores, the SVM, visits and access policy. No clock: time is an argument."""
