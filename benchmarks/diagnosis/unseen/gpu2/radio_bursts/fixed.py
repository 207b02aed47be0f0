"""Watch a radio telescope's spectra for bursts, keeping the recent past for follow-up."""

import torch

CHANNELS = 4096
BLOCK = 256
KEPT_BLOCKS = 1024
BLOCKS = 1400
THRESHOLD = 8.0


class Recorder:
    def __init__(self):
        self.blocks = torch.zeros(KEPT_BLOCKS, BLOCK, CHANNELS, device="cuda")
        self.count = 0

    def add(self, block):
        self.blocks[self.count % KEPT_BLOCKS] = block
        self.count += 1

    def bandpass(self):
        return self.blocks.mean(dim=(0, 1))


def receive(index):
    voltages = torch.randn(BLOCK, CHANNELS, device="cuda")
    power = voltages.square()
    if index % 250 == 100:
        power[BLOCK // 2] += 0.5
    return power


def significance(block):
    series = block.mean(dim=1)
    return (series.max() - series.mean()) / (2 / CHANNELS) ** 0.5


def watch(recorder):
    bursts = []
    for index in range(BLOCKS):
        block = receive(index)
        recorder.add(block)
        if significance(block).item() > THRESHOLD:
            bursts.append(index)
    return bursts


def main():
    torch.manual_seed(0)
    recorder = Recorder()
    bursts = watch(recorder)
    print(f"bursts in blocks {bursts}")
    print(f"mean power of the kept spectra: {recorder.bandpass().mean().item():.4f}")


if __name__ == "__main__":
    main()
