"""Guesses shorter expressions from sample values, and proves the guesses."""
