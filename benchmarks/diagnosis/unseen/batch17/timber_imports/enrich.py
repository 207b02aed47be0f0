def described(parcels, register):
    for parcel in parcels:
        entry = register.lookup(parcel["species"])
        yield {**parcel, "name": entry["name"], "rate": entry["value"]}


def levied(parcels):
    for parcel in parcels:
        yield {**parcel, "levy": round(parcel["volume"] * parcel["rate"], 2)}
