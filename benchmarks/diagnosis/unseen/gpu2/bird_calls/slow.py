"""Label clips from forest recorders with the most likely bird species."""

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

CLIPS = 4096
SAMPLES = 32_000
SPECIES = 40
BATCH = 128


class Clips(Dataset):
    def __len__(self):
        return CLIPS

    def __getitem__(self, index):
        rng = np.random.default_rng(index)
        return torch.from_numpy(rng.integers(-3000, 3000, SAMPLES, dtype=np.int16))


class Listener(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("window", torch.hann_window(512))
        layers = []
        for before, after in [(1, 64), (64, 128), (128, 256), (256, 256)]:
            layers += [nn.Conv2d(before, after, 3, stride=2, padding=1), nn.ReLU()]
        self.body = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, SPECIES))

    def forward(self, audio):
        spectrum = torch.stft(audio / 32768, 512, 128, window=self.window, return_complex=True)
        with torch.autocast("cuda", dtype=torch.bfloat16):
            return self.body(spectrum.abs().log1p()[:, None])


@torch.inference_mode()
def label(model, loader):
    species = [model(audio.cuda(non_blocking=True)).argmax(dim=1) for audio in loader]
    return torch.cat(species).cpu()


def main():
    torch.manual_seed(0)
    loader = DataLoader(Clips(), batch_size=BATCH, num_workers=4, pin_memory=True)
    counts = label(Listener().cuda().eval(), loader).bincount(minlength=SPECIES)
    print(f"{counts.sum().item()} clips; the commonest species is {counts.argmax().item()}")


if __name__ == "__main__":
    main()
