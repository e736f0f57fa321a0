"""The store's tables. To change them, append a migration; never edit one that has shipped."""

__all__ = ["APPLICATION_ID", "MIGRATIONS"]

APPLICATION_ID = int.from_bytes(b"wtch")

MIGRATIONS: tuple[str, ...] = (
    """
    CREATE TABLE meta (
        id TEXT NOT NULL,             -- changes when the store is new or restored
        since INTEGER NOT NULL,       -- the last seq when `id` was made
        gallery INTEGER NOT NULL      -- counts changes to people and photos
    );
    INSERT INTO meta VALUES (lower(hex(randomblob(16))), 0, 0);

    -- Names are kept here alone, so that a rename or an erasure reaches every event.
    CREATE TABLE people (id TEXT PRIMARY KEY, name TEXT NOT NULL, key TEXT NOT NULL UNIQUE);
    CREATE TABLE former_ids (
        id TEXT PRIMARY KEY,
        person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE
    );
    CREATE TABLE photos (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
        digest TEXT NOT NULL UNIQUE,
        source TEXT NOT NULL,
        added REAL NOT NULL,
        small INTEGER NOT NULL,       -- from a camera, or of a face with few pixels
        crop BLOB NOT NULL
    );
    CREATE INDEX photos_person ON photos (person_id, small);
    CREATE TABLE descriptors (
        describer TEXT NOT NULL,
        photo_id INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
        vector BLOB NOT NULL,
        UNIQUE (describer, photo_id)
    );
    CREATE INDEX descriptors_photo ON descriptors (photo_id);

    CREATE TABLE events (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        time REAL NOT NULL,
        type TEXT NOT NULL,
        camera TEXT,
        visit TEXT,
        person_id TEXT,
        confidence REAL,
        reason TEXT,
        box TEXT,
        position REAL,
        detail TEXT,
        zone TEXT,
        direction TEXT
    );
    CREATE INDEX events_visit ON events (visit) WHERE visit IS NOT NULL;
    CREATE INDEX events_person ON events (person_id) WHERE person_id IS NOT NULL;
    CREATE INDEX events_time ON events (time);

    CREATE TABLE visits (
        id TEXT PRIMARY KEY,
        camera TEXT NOT NULL,
        started REAL NOT NULL,
        ended REAL,
        person_id TEXT,
        nearest_id TEXT,              -- who it may have been; only erasure reads this
        confidence REAL,
        reason TEXT,
        box TEXT,
        position REAL,
        zone TEXT,
        direction TEXT,
        corrected INTEGER NOT NULL DEFAULT 0,
        erased INTEGER NOT NULL DEFAULT 0,
        no_pictures INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX visits_started ON visits (started, id, person_id);
    CREATE INDEX visits_camera ON visits (camera, started, id, person_id);
    CREATE INDEX visits_person ON visits (person_id, started, id, camera)
        WHERE person_id IS NOT NULL;
    CREATE INDEX visits_erased ON visits (camera, started) WHERE erased;
    CREATE INDEX visits_open ON visits (camera) WHERE ended IS NULL;
    CREATE TABLE pictures (
        visit TEXT NOT NULL REFERENCES visits ON DELETE CASCADE,
        kind TEXT NOT NULL,
        time REAL NOT NULL,
        image BLOB NOT NULL,
        UNIQUE (visit, kind)
    );
    CREATE INDEX pictures_time ON pictures (time);
    CREATE TABLE clips (
        name TEXT PRIMARY KEY,
        camera TEXT NOT NULL,
        started REAL NOT NULL,
        ended REAL NOT NULL,
        bytes INTEGER NOT NULL
    );
    CREATE INDEX clips_camera ON clips (camera, started);
    CREATE INDEX clips_started ON clips (started, bytes);

    CREATE TABLE layouts (camera TEXT PRIMARY KEY, layout TEXT NOT NULL);
    """,
)
