"""What follows from noisy values. Nothing here sees a study."""
