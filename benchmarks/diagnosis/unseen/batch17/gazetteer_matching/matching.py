import csv
import re

from parallel import spread

SHORT = {"rd": "road", "st": "street", "ave": "avenue"}


class Matcher:
    def __init__(self, path):
        with open(path) as file:
            self.places = {street: (int(number), ward) for street, number, ward in csv.reader(file)}

    def match_batch(self, addresses):
        keys = (" ".join(SHORT.get(word, word) for word in re.findall(r"\w+", text.lower())) for text in addresses)
        return [self.places.get(key) for key in keys]

    def match(self, addresses, **options):
        return spread(self.match_batch, addresses, **options)
