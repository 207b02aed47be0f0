import difflib

from calls import traced

GROUNDS = {
    "signage": "the sign was hidden",
    "equipment": "the ticket machine was broken",
    "exempt": "my permit was the loading bay permit",
}


@traced
def classify(appeal):
    words = appeal["statement"].split()
    return max(GROUNDS, key=lambda ground: difflib.SequenceMatcher(None, GROUNDS[ground].split(), words).ratio())
