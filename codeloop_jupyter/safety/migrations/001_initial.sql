CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    title TEXT NOT NULL,
    at TEXT NOT NULL,
    stash_ref TEXT
);
CREATE INDEX runs_by_workspace ON runs (workspace, id);

-- File contents, zlib-compressed, under their SHA-256.
CREATE TABLE blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);

-- A null digest means that the file did not exist. `cell` is set where one notebook cell changed.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    at TEXT NOT NULL,
    tool TEXT NOT NULL,
    path TEXT NOT NULL,
    cell TEXT,
    before_digest TEXT,
    before_mode INTEGER,
    after_digest TEXT,
    after_mode INTEGER,
    new_folders INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('pending', 'applied', 'reverted', 'not-applied', 'uncertain')),
    reverted_by INTEGER
);
CREATE INDEX entries_by_run ON entries (run);
CREATE INDEX entries_by_revert ON entries (reverted_by) WHERE reverted_by IS NOT NULL;
CREATE INDEX entries_pending ON entries (id) WHERE state = 'pending';

-- Each file as it last stood before a command, so that only changed files are read again.
CREATE TABLE snapshots (
    workspace TEXT NOT NULL,
    path TEXT NOT NULL,
    stamp TEXT NOT NULL,
    digest TEXT NOT NULL,
    mode INTEGER NOT NULL,
    PRIMARY KEY (workspace, path)
) WITHOUT ROWID;

-- Commands now running, and what others (an editor, another kernel) wrote meanwhile.
CREATE TABLE captures (id INTEGER PRIMARY KEY AUTOINCREMENT, workspace TEXT NOT NULL, pid INTEGER NOT NULL);
CREATE TABLE outside_writes (
    capture INTEGER NOT NULL REFERENCES captures ON DELETE CASCADE,
    path TEXT NOT NULL,
    digest TEXT,
    mode INTEGER,
    PRIMARY KEY (capture, path)
);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at TEXT NOT NULL,
    user TEXT NOT NULL,
    workspace TEXT NOT NULL,
    run TEXT NOT NULL,
    tool TEXT NOT NULL,
    what TEXT NOT NULL,
    risk TEXT NOT NULL,
    decision TEXT NOT NULL,
    reason TEXT NOT NULL,
    hash TEXT NOT NULL
);
CREATE INDEX audit_by_run ON audit (run, id);

-- Standing answers: a trusted codeloop.toml, an accepted remote host.
CREATE TABLE grants (
    workspace TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    PRIMARY KEY (workspace, kind, subject)
);

CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    notebook TEXT NOT NULL,
    title TEXT NOT NULL,
    at TEXT NOT NULL
);
-- `kind` is 'message' (what the model is sent) or 'event' (what the user was shown); `body` is JSON.
CREATE TABLE conversation_items (
    id INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    kind TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX items_by_conversation ON conversation_items (conversation, kind, id)
