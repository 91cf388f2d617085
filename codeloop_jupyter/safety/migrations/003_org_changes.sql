-- One approved write to an org. It is stored, with what it overwrites, before anything is sent.
CREATE TABLE org_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    at TEXT NOT NULL,
    title TEXT NOT NULL,
    username TEXT NOT NULL,
    org_id TEXT NOT NULL,
    -- The change that this one rolls back, and the one that rolled this one back in full.
    undoes INTEGER,
    undone_by INTEGER
);

-- A change's jobs, in order. The blobs are zlib-compressed: for a deploy, package zips; for rows, CSV.
-- `job_id` is null until the org has given one, and `result` until the job is known to have ended.
CREATE TABLE org_steps (
    id INTEGER PRIMARY KEY,
    change INTEGER NOT NULL REFERENCES org_changes ON DELETE CASCADE,
    kind TEXT NOT NULL CHECK (kind IN ('deploy', 'insert', 'update', 'upsert', 'delete', 'undelete')),
    -- The object's name; for a deploy, its tests, separated by commas.
    subject TEXT NOT NULL,
    -- The field that found the rows' records.
    key TEXT NOT NULL,
    job_id TEXT,
    backup BLOB,
    sent BLOB,
    result BLOB
);
CREATE INDEX org_steps_by_change ON org_steps (change)
