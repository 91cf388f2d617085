"""`%%hybrid`: the strong model thinks, the local model types, plain code acts, and the user gates every write."""
