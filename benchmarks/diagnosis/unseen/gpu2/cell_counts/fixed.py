"""Count the stained nuclei on each microscope plate of a screening run."""

import torch
from torch.nn import functional

PLATES = ["control", "low dose", "high dose"]
WELLS = 24
SIDE = 1024


def blur(images):
    return functional.avg_pool2d(images, 5, stride=1, padding=2)


def read_plate(number):
    torch.manual_seed(number)
    shape = (WELLS, 1, SIDE, SIDE)
    nuclei = (torch.rand(shape, device="cuda") < 4e-4 / (1 + number)).float()
    return 25 * blur(nuclei) + 0.1 * torch.randn(shape, device="cuda")


def count_nuclei(number):
    smooth = blur(read_plate(number))
    brightest = functional.max_pool2d(smooth, 7, stride=1, padding=3)
    peaks = (smooth == brightest) & (smooth > 0.5)
    return peaks.sum(dim=(1, 2, 3)).tolist()


def screen():
    return [count_nuclei(number) for number in range(len(PLATES))]


def main():
    counts = screen()
    baseline = sum(counts[0]) / WELLS
    for plate, wells in zip(PLATES, counts, strict=True):
        mean = sum(wells) / WELLS
        print(f"{plate}: {mean:.0f} nuclei a well, {mean / baseline:.0%} of the control")


if __name__ == "__main__":
    main()
