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
    """
    -- Steady time: see timebase.py.
    CREATE TABLE clock (
        boot TEXT NOT NULL,
        origin REAL NOT NULL,
        seen REAL NOT NULL,
        skew REAL NOT NULL,
        believed REAL NOT NULL,
        changed REAL NOT NULL,
        paused REAL NOT NULL,
        unproven REAL NOT NULL
    );
    CREATE TABLE gaps (                           -- that expiry leaves out
        ended REAL NOT NULL,
        length REAL NOT NULL,
        skew REAL NOT NULL,
        running REAL NOT NULL,
        judged INTEGER NOT NULL
    );
    CREATE TABLE unscrubbed (erasures INTEGER NOT NULL);  -- since the file was last rewritten
    INSERT INTO unscrubbed SELECT count(*) FROM events WHERE type = 'person.forgotten';
    ALTER TABLE events ADD COLUMN skew REAL NOT NULL DEFAULT 0;
    ALTER TABLE visits ADD COLUMN skew REAL NOT NULL DEFAULT 0;
    ALTER TABLE pictures ADD COLUMN skew REAL NOT NULL DEFAULT 0;
    ALTER TABLE clips ADD COLUMN skew REAL NOT NULL DEFAULT 0;
    -- Format 1 let a clock that stepped back end things before they began.
    UPDATE visits SET ended = started WHERE ended < started;
    UPDATE clips SET ended = started + 60 WHERE ended < started;
    DROP INDEX pictures_time;
    DROP INDEX clips_camera;
    DROP INDEX clips_started;
    DROP INDEX visits_erased;
    CREATE INDEX pictures_time ON pictures (time - skew);
    CREATE INDEX clips_camera ON clips (camera, started - skew);
    CREATE INDEX clips_started ON clips (started - skew, bytes);
    CREATE INDEX clips_length ON clips (ended - started);
    CREATE INDEX visits_erased ON visits (camera, ended - skew) WHERE erased;

    -- `no_pictures` is no longer used: it follows from the erased visits nearby.
    UPDATE visits SET nearest_id = NULL WHERE corrected;
    ALTER TABLE visits ADD COLUMN track TEXT;     -- the last that showed this visitor
    UPDATE visits SET track = id WHERE ended IS NULL;
    CREATE INDEX visits_track ON visits (track) WHERE track IS NOT NULL;

    -- So that a filter which names someone outlasts a rename or a merge.
    CREATE TABLE former_names (
        key TEXT PRIMARY KEY,
        person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE
    );

    -- The stores that this one was restored from, oldest first, and the last seq from each.
    CREATE TABLE ancestors (id TEXT NOT NULL, last INTEGER NOT NULL);

    -- Who vouches that a photo shows its person: see people.py.
    ALTER TABLE photos ADD COLUMN checked_by TEXT NOT NULL DEFAULT 'builtin';
    UPDATE photos SET checked_by = 'sface'
        WHERE id IN (SELECT photo_id FROM descriptors WHERE describer LIKE 'sface-%')
        AND id NOT IN (SELECT photo_id FROM descriptors WHERE describer LIKE 'builtin-%');
    CREATE INDEX photos_checked ON photos (checked_by);
    """,
)
