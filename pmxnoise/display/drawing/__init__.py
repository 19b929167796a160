"""From a Vega-Lite specification to a picture, its hover text and its files."""
