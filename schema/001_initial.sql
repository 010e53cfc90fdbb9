-- Times are ISO 8601 text in UTC. Documents are JSON text. AUTOINCREMENT keeps ids from being reused.

CREATE TABLE users (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    admin INTEGER NOT NULL DEFAULT 0,
    disabled INTEGER NOT NULL DEFAULT 0,
    max_queued INTEGER, -- a NULL quota follows the server's flag
    max_cores INTEGER,
    max_storage_bytes INTEGER,
    stored_bytes INTEGER NOT NULL DEFAULT 0, -- kept by the triggers below
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);

CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER NOT NULL REFERENCES users,
    name TEXT,
    hash BLOB NOT NULL UNIQUE, -- BLAKE2b-256
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);

CREATE TABLE datasets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER NOT NULL REFERENCES users,
    name TEXT,
    tags TEXT NOT NULL DEFAULT '[]',
    shared INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    blob INTEGER NOT NULL UNIQUE REFERENCES blobs,
    size INTEGER NOT NULL,
    encoding TEXT,
    summary TEXT NOT NULL
);

CREATE TABLE sweeps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER NOT NULL REFERENCES users,
    name TEXT,
    tags TEXT NOT NULL DEFAULT '[]',
    shared INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    grid TEXT NOT NULL
);

-- Rows stay short, since they are scanned for lists and rewritten as a job trains. What is long is in job_documents.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER NOT NULL REFERENCES users,
    name TEXT,
    tags TEXT NOT NULL DEFAULT '[]',
    shared INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    kind TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    sweep INTEGER REFERENCES sweeps ON DELETE CASCADE,
    dataset INTEGER, -- may be deleted once the job has ended
    max_threads INTEGER NOT NULL,
    memory_bytes INTEGER NOT NULL,
    step INTEGER NOT NULL DEFAULT 0,
    steps INTEGER,
    max_seconds REAL,
    seconds_left REAL,
    checkpoint_step INTEGER,
    best_step INTEGER,
    checkpoint TEXT, -- what a worker needs to resume, beside the blobs
    deaths INTEGER NOT NULL DEFAULT 0, -- of workers, since the last checkpoint
    room_needed INTEGER, -- bytes, while paused for lack of them
    stored_bytes INTEGER NOT NULL DEFAULT 0,
    started_at TEXT,
    finished_at TEXT,
    error TEXT
);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_by_owner ON jobs (owner);
CREATE INDEX jobs_by_sweep ON jobs (sweep, state) WHERE sweep IS NOT NULL;
CREATE INDEX jobs_active ON jobs (owner, id, state) WHERE state IN ('queued', 'running');

CREATE TABLE job_documents (
    job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    setting TEXT, -- its place in its sweep's grid, without the seed
    result TEXT,
    spec_size INTEGER NOT NULL,
    spec TEXT NOT NULL
);

CREATE TABLE idempotency_keys (
    owner INTEGER NOT NULL REFERENCES users,
    key TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    job INTEGER UNIQUE REFERENCES jobs ON DELETE CASCADE,
    sweep INTEGER UNIQUE REFERENCES sweeps ON DELETE CASCADE,
    PRIMARY KEY (owner, key)
) WITHOUT ROWID;

-- A blob without a job is a dataset's file.
CREATE TABLE blobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER REFERENCES jobs ON DELETE CASCADE,
    role TEXT NOT NULL, -- dataset, init, context, state or model
    step INTEGER NOT NULL DEFAULT 0, -- a model's
    snapshot INTEGER NOT NULL DEFAULT 0, -- other models are kept only while they are the latest or the best
    size INTEGER NOT NULL,
    UNIQUE (job, role, step)
);

CREATE TABLE blob_parts (
    blob INTEGER NOT NULL REFERENCES blobs ON DELETE CASCADE,
    position INTEGER NOT NULL, -- in bytes
    data BLOB NOT NULL, -- up to 1 MiB
    UNIQUE (blob, position)
);

CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    name TEXT NOT NULL,
    count INTEGER NOT NULL DEFAULT 0,
    UNIQUE (job, name)
);

-- A point is a little-endian int64 step and float64 value. Every chunk but a series' last is full.
CREATE TABLE series_chunks (
    series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
    last_step INTEGER NOT NULL,
    position INTEGER NOT NULL, -- of its first point in the series
    extremes BLOB NOT NULL, -- its lowest and highest point, so that thinning reads the index alone
    points BLOB NOT NULL
);
CREATE INDEX series_chunks_in_order ON series_chunks (series, last_step, position, extremes);

-- Bytes are added up from documents, blobs and series to their job, and from jobs and datasets to their owner.
CREATE TRIGGER document_added AFTER INSERT ON job_documents BEGIN
    UPDATE jobs SET stored_bytes = stored_bytes + new.spec_size WHERE id = new.job;
END;
CREATE TRIGGER blob_added AFTER INSERT ON blobs BEGIN
    UPDATE jobs SET stored_bytes = stored_bytes + new.size WHERE id = new.job;
END;
CREATE TRIGGER blob_removed AFTER DELETE ON blobs BEGIN
    UPDATE jobs SET stored_bytes = stored_bytes - old.size WHERE id = old.job;
END;
CREATE TRIGGER series_resized AFTER UPDATE OF count ON series BEGIN
    UPDATE jobs SET stored_bytes = stored_bytes + 16 * (new.count - old.count) WHERE id = new.job;
END;
CREATE TRIGGER job_resized AFTER UPDATE OF stored_bytes ON jobs BEGIN
    UPDATE users SET stored_bytes = stored_bytes + new.stored_bytes - old.stored_bytes WHERE id = new.owner;
END;
CREATE TRIGGER job_removed AFTER DELETE ON jobs BEGIN
    UPDATE users SET stored_bytes = stored_bytes - old.stored_bytes WHERE id = old.owner;
END;
CREATE TRIGGER dataset_added AFTER INSERT ON datasets BEGIN
    UPDATE users SET stored_bytes = stored_bytes + new.size WHERE id = new.owner;
END;
CREATE TRIGGER dataset_removed AFTER DELETE ON datasets BEGIN
    UPDATE users SET stored_bytes = stored_bytes - old.size WHERE id = old.owner;
END;
