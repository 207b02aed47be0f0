"""Predict the remaining life of wind turbine gearboxes from their vibration spectra."""

import gc
import random

import torch
from torch import nn

INSPECTIONS = 120_000
BANDS = 256
BATCH = 8192
EPOCHS = 3


def read_inspections():
    rng = random.Random(0)
    return [{"turbine": row % 900, "days_left": rng.uniform(0, 700), "flags": []} for row in range(INSPECTIONS)]


class Trainer:
    def __init__(self):
        self.model = nn.Sequential(
            nn.Linear(BANDS, 1024), nn.GELU(), nn.Linear(1024, 1024), nn.GELU(), nn.Linear(1024, 1)
        ).cuda()
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-3)
        self.losses = []

    def train_step(self, spectra, life):
        loss = nn.functional.smooth_l1_loss(self.model(spectra).squeeze(1), life)
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def end_step(self, loss):
        self.losses.append(loss)
        self.optimizer.zero_grad()
        gc.collect()
        torch.cuda.empty_cache()

    def fit(self, spectra, life):
        for epoch in range(EPOCHS):
            self.losses.clear()
            for rows in torch.randperm(len(life), device="cuda").split(BATCH):
                self.end_step(self.train_step(spectra[rows], life[rows]))
            print(f"epoch {epoch}: loss {torch.stack(self.losses).mean().item():.4f}")


def main():
    torch.manual_seed(0)
    inspections = read_inspections()
    life = torch.tensor([row["days_left"] / 700 for row in inspections], device="cuda")
    spectra = torch.randn(INSPECTIONS, BANDS, device="cuda") + life[:, None]
    Trainer().fit(spectra, life)
    print(f"fitted on {len({row['turbine'] for row in inspections})} turbines")


if __name__ == "__main__":
    main()
