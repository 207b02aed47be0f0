from streams import parallel


def normalised(rows):
    for row in rows:
        yield row["account"].replace(" ", "").upper(), int(row["cents"])


def checked(mandate):
    account, cents = mandate
    digits = "".join(str(int(character, 36)) for character in account[4:] + account[:4])
    return account, cents, int(digits) % 97 == 1


def screened(mandates, **options):
    return parallel(checked, mandates, **options)
