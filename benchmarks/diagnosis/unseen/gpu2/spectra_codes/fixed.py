"""Train an autoencoder of mass spectra, keeping its weights after each epoch."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

SPECTRA = 65_536
BINS = 2048
HIDDEN = 1024
BATCH = 4096
EPOCHS = 8


def build_model():
    encoder = nn.Sequential(nn.Linear(BINS, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, 128))
    decoder = nn.Sequential(nn.Linear(128, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, BINS))
    return nn.Sequential(encoder, decoder)


def run_epoch(model, optimizer, spectra):
    losses = []
    for rows in torch.randperm(SPECTRA, device="cuda").split(BATCH):
        batch = spectra[rows]
        with torch.autocast("cuda", dtype=torch.bfloat16):
            rebuilt = model(batch)
        loss = nn.functional.mse_loss(rebuilt.float(), batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses).mean().item()


def keep_weights(model, path):
    arrays = {name: value.cpu().numpy() for name, value in model.state_dict().items()}
    np.savez(path, **arrays)


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = build_model()
        spectra = torch.rand(SPECTRA, 32) @ torch.rand(32, BINS) ** 8
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    with tempfile.TemporaryDirectory() as folder:
        for epoch in range(EPOCHS):
            loss = run_epoch(model, optimizer, spectra)
            keep_weights(model, Path(folder) / f"epoch{epoch}.npz")
            print(f"epoch {epoch}: loss {loss:.4f}")


if __name__ == "__main__":
    main()
