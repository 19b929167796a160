"""From a confidential study to noisy values. The proof is in docs/privacy.md."""
