"""Risk and loss in closed form, and the parameters chosen from them."""
