def read(path):
    with path.open() as file:
        for line in file:
            start, end, text = line.rstrip().split("\t")
            yield int(start), int(end), text


def faults(cues):
    for start, end, rows in cues:
        if len(rows) > 2:
            yield start, "too many rows"
        if sum(map(len, rows)) / (end - start) > 0.025:
            yield start, "too quick to read"
