import os

import psycopg2

with psycopg2.connect(os.environ["DATABASE_URL"]) as db, db.cursor() as cursor:
    cursor.execute("""
        CREATE TABLE students AS SELECT i AS id, 'family-' || i / 2 AS family FROM generate_series(1, 800) i;
        CREATE TABLE fees AS
            SELECT i AS id, i % 800 + 1 AS student_id, i * 37 % 9000 AS cents FROM generate_series(1, 8000) i;
        CREATE TABLE checkpoints (id serial PRIMARY KEY, stage text);
        ALTER TABLE students ADD PRIMARY KEY (id);
        CREATE INDEX ON fees (student_id);
        ANALYZE;
    """)
