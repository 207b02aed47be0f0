"""Evaluate a restocking policy over a season in a chain of shops."""

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

SHOPS = 120
DAYS = 110
HISTORY = 14
ORDER_SIZES = np.array([0, 10, 20, 40, 80])


class Chain:
    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.demand = self.rng.uniform(10, 40, SHOPS)
        self.stock = np.full(SHOPS, 60.0)
        self.sales = np.zeros((SHOPS, HISTORY))

    def observe(self):
        return (np.column_stack([self.stock, self.sales]) / 100).astype(np.float32)

    def step(self, orders):
        self.stock += orders
        sold = np.minimum(self.stock, self.rng.poisson(self.demand))
        self.stock -= sold
        self.sales = np.column_stack([self.sales[:, 1:], sold])
        return (3 * sold - orders - 0.02 * self.stock).sum()


@torch.no_grad()
def choose_orders(policy, observations):
    choices = []
    for observation in observations:
        logits = policy(torch.from_numpy(observation).cuda())
        choices.append(Categorical(logits=logits).sample().item())
    return ORDER_SIZES[choices]


def main():
    torch.manual_seed(0)
    policy = nn.Sequential(
        nn.Linear(HISTORY + 1, 256), nn.Tanh(), nn.Linear(256, 256), nn.Tanh(), nn.Linear(256, len(ORDER_SIZES))
    )
    policy = policy.cuda().eval()
    chain = Chain()
    profit = 0.0
    for _ in range(DAYS):
        profit += chain.step(choose_orders(policy, chain.observe()))
    print(f"profit per shop and day: {profit / SHOPS / DAYS:.2f}")


if __name__ == "__main__":
    main()
