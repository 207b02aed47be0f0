"""Train a classifier of roof materials on patches of aerial photos."""

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset

PHOTOS = 8
SIDE = 768
PATCH = 64
ROOFS = 608
BATCH = 16


class Roofs(Dataset):
    def __init__(self):
        rng = np.random.default_rng(0)
        self.photos = rng.integers(0, 256, (PHOTOS, SIDE, SIDE, 3), dtype=np.uint8)
        self.centres = rng.integers(PATCH, SIDE - PATCH, (ROOFS, 2)).tolist()
        self.angles = rng.uniform(1, 89, ROOFS).tolist()
        self.materials = rng.integers(0, 5, ROOFS).tolist()

    def __len__(self):
        return ROOFS

    def __getitem__(self, index):
        x, y = self.centres[index]
        around = self.photos[index % PHOTOS, y - PATCH : y + PATCH, x - PATCH : x + PATCH]
        photo = Image.fromarray(around)
        x = y = PATCH
        photo = photo.rotate(self.angles[index], Image.Resampling.BICUBIC, center=(x, y))
        patch = photo.crop((x - PATCH // 2, y - PATCH // 2, x + PATCH // 2, y + PATCH // 2))
        return torch.from_numpy(np.array(patch)), self.materials[index]


def build_model():
    layers = []
    for before, after in [(3, 32), (32, 64), (64, 128)]:
        layers += [nn.Conv2d(before, after, 3, stride=2, padding=1), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 5))


def train(model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    losses = []
    for patches, materials in loader:
        pixels = patches.cuda(non_blocking=True).permute(0, 3, 1, 2) / 255
        loss = nn.functional.cross_entropy(model(pixels), materials.cuda(non_blocking=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses).mean().item()


def main():
    torch.manual_seed(0)
    loader = DataLoader(Roofs(), batch_size=BATCH, shuffle=True, num_workers=4, pin_memory=True)
    print(f"loss {train(build_model().cuda(), loader):.4f}")


if __name__ == "__main__":
    main()
