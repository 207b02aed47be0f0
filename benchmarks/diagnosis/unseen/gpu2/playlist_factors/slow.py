"""Learn listener and track vectors from plays and skips."""

import torch
from torch import nn

LISTENERS = 6_000_000
TRACKS = 2_000_000
WIDTH = 64
BATCH = 8192
STEPS = 170
EPOCHS = 2


class Factors(nn.Module):
    def __init__(self):
        super().__init__()
        self.vectors = nn.Embedding(LISTENERS + TRACKS, WIDTH)
        nn.init.normal_(self.vectors.weight, std=0.1)

    def forward(self, pairs):
        listener, track = self.vectors(pairs).unbind(1)
        return (listener * track).sum(1)


def read_plays():
    count = BATCH * STEPS
    listeners = torch.randint(0, LISTENERS, (count,))
    tracks = torch.randint(0, TRACKS, (count,))
    finished = ((listeners + tracks) % 3 > 0).float()
    return torch.stack([listeners, LISTENERS + tracks], dim=1), finished


def train(model, pairs, finished):
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for epoch in range(EPOCHS):
        total = torch.zeros((), device="cuda")
        for batch, target in zip(pairs.split(BATCH), finished.split(BATCH), strict=True):
            loss = nn.functional.binary_cross_entropy_with_logits(model(batch), target)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach()
        print(f"epoch {epoch}: loss {total.item() / STEPS:.4f}")


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = Factors()
        pairs, finished = read_plays()
    train(model, pairs, finished)


if __name__ == "__main__":
    main()
