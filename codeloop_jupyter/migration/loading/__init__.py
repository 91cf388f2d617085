"""Plans a load and keeps its books. The writes themselves are handed in, from behind the gate."""
