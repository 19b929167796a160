"""Delimited text, from blocks of bytes to columns."""
