"""Pretrain a small protein language model on masked residues."""

import torch
from torch import nn

RESIDUES = 20
LENGTH = 512
WIDTH = 768
LAYERS = 6
BATCH = 64
STEPS = 50


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.residues = nn.Embedding(RESIDUES + 1, WIDTH)
        self.positions = nn.Parameter(0.02 * torch.randn(LENGTH, WIDTH))
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(WIDTH, 12, 4 * WIDTH, dropout=0.0, batch_first=True, norm_first=True)
                for _ in range(LAYERS)
            )
        )
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, RESIDUES))

    def forward(self, tokens):
        return self.head(self.layers(self.residues(tokens) + self.positions))


def train(model, sequences):
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-4, fused=True)
    for step, batch in enumerate(sequences.split(BATCH), 1):
        hidden = torch.rand(batch.shape, device="cuda") < 0.15
        with torch.autocast("cuda", dtype=torch.bfloat16):
            logits = model(batch.masked_fill(hidden, RESIDUES))
        targets = batch.masked_fill(~hidden, -100)
        loss = nn.functional.cross_entropy(logits.float().flatten(0, 1), targets.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 25 == 0:
            print(f"step {step}: loss {loss.item():.4f}")


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = Encoder()
        sequences = torch.randint(0, RESIDUES, (STEPS * BATCH, LENGTH))
    train(model, sequences)


if __name__ == "__main__":
    main()
