"""The secret, and the noise that it fixes."""
