"""The data steward's confidential looks at the real study."""
