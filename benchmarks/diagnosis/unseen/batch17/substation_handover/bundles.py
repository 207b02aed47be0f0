from pathlib import Path

from shell import sh


def seal(path, level):
    sh(f"xz -T1 -{level} {path}")
    packed = Path(f"{path}.xz")
    return packed, sh(f"sha256sum {packed}").split()[0]
