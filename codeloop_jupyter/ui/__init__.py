"""Front ends: they show events and answer questions."""
