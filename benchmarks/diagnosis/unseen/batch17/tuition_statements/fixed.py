"""Print the term's statements and pack them for the mailing house."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path


def render():
    import statements
    from sqlalchemy import create_engine
    from sqlalchemy.orm import Session

    with Session(create_engine(os.environ["DATABASE_URL"]), expire_on_commit=False) as session:
        students = statements.enrolled(session)
        with open("statements.html", "w") as file:
            file.writelines(statements.pages(statements.accounts(students)))


def pack():
    subprocess.run(["gzip", "-kn", "statements.html"], check=True)
    print(hashlib.sha256(Path("statements.html.gz").read_bytes()).hexdigest())


STAGES = {"render": render, "pack": pack}

if __name__ == "__main__":
    if sys.argv[1:]:
        STAGES[sys.argv[1]]()
    else:
        for name in STAGES:
            subprocess.run([sys.executable, __file__, name], check=True)
