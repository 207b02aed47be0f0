import os
import sys

import psycopg2

with psycopg2.connect(os.environ["DATABASE_URL"]) as db, db.cursor() as cursor:
    cursor.execute("""
        CREATE TABLE meters AS
            SELECT 'MX' || i AS serial, i % 30 AS district, i % 40 = 7 AS expiring FROM generate_series(0, 7999) i;
        CREATE TABLE readings AS
            SELECT CASE WHEN i % 3 = 0 THEN 'mx' ELSE 'MX' END || i % 8000 AS serial, i / 7 AS units
            FROM generate_series(1, 200000) i;
        CREATE INDEX ON readings (serial);
    """)
    if sys.argv[1] == "fixed":
        cursor.execute("CREATE INDEX ON readings (upper(serial))")
    cursor.execute("ANALYZE")
