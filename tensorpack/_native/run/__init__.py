"""Runs a program: checks a call's buffers, and shares its tiles among threads."""
