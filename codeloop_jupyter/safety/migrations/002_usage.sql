-- One row a model request. `host` is null for a model on this machine, and `input_tokens` includes the cached ones.
-- `cost` is in US dollars, and null until it is first wanted; `priced_as` is the price list's name for the model.
CREATE TABLE usage (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    at TEXT NOT NULL,
    provider TEXT NOT NULL,
    model TEXT NOT NULL,
    host TEXT,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    estimated INTEGER NOT NULL,
    cost REAL,
    priced_as TEXT
);
CREATE INDEX usage_by_run ON usage (run)
