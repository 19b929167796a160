"""Tables as people save them, and the package's own versioned JSON."""
