"""Train a fraud score for insurance claims, and validate it after each epoch."""

import torch
from torch import nn

TRAINING = 500_000
VALIDATION = 1_000_000
FEATURES = 64
BATCH = 16_384
EPOCHS = 3


def make_claims(count, pattern):
    features = torch.randn(count, FEATURES, device="cuda")
    risk = features @ pattern + torch.randn(count, device="cuda")
    return features, risk > 1.19


def run_epoch(model, optimizer, features, fraud):
    for rows in torch.randperm(len(fraud), device="cuda").split(BATCH):
        logits = model(features[rows]).squeeze(1)
        loss = nn.functional.binary_cross_entropy_with_logits(logits, fraud[rows].float())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def area_under_roc(scores, fraud):
    positive, negative = scores[fraud], scores[~fraud]
    wins = torch.zeros((), dtype=torch.int64, device="cuda")
    for chunk in positive.split(512):
        wins += (chunk[:, None] > negative).sum()
    return wins.item() / (len(positive) * len(negative))


@torch.no_grad()
def validate(model, features, fraud):
    scores = torch.cat([model(chunk).squeeze(1) for chunk in features.split(BATCH)])
    return area_under_roc(scores, fraud)


def main():
    torch.manual_seed(0)
    pattern = nn.functional.normalize(torch.randn(FEATURES, device="cuda"), dim=0)
    training, validation = make_claims(TRAINING, pattern), make_claims(VALIDATION, pattern)
    model = nn.Sequential(nn.Linear(FEATURES, 256), nn.ReLU(), nn.Linear(256, 1)).cuda()
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    for epoch in range(EPOCHS):
        run_epoch(model, optimizer, *training)
        print(f"epoch {epoch}: AUC {validate(model, *validation):.4f}")


if __name__ == "__main__":
    main()
