"""What runs cost: token counts, prices and budgets."""
