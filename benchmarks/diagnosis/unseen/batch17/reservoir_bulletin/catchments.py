import os

import numpy as np
import requests
from tasks import run_all


def shortage_risk(inflows, seed):
    years = np.random.default_rng(seed).choice(inflows, (4000, 365))
    return float(((years - inflows.mean()).cumsum(axis=1).min(axis=1) < -600).mean())


def survey(reservoir):
    reply = requests.get(f"{os.environ['API_URL']}/inflows/{reservoir}", timeout=30)
    reply.raise_for_status()
    inflows = np.array([day["value"] for day in reply.json()["items"]])
    return reservoir, shortage_risk(inflows, reservoir)


def outlook(reservoirs, **options):
    return dict(run_all(survey, reservoirs, **options))
