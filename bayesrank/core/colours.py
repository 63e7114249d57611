"""Okabe and Ito's palette, which colour-blind readers can tell apart."""

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, BLACK = "#CC79A7", "#56B4E9", "#666666", "#222222"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY)
