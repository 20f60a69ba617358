"""Trains a small convolutional network to find the bright quadrant of a noisy picture."""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def make_pictures(count: int) -> TensorDataset:
    labels = torch.randint(4, (count,))
    quadrants = nn.functional.one_hot(labels, 4).view(count, 1, 2, 2).float()
    pictures = nn.functional.interpolate(quadrants, size=32) * 0.3 + torch.randn(count, 3, 32, 32)
    return TensorDataset(pictures, labels)


def main() -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    loader = DataLoader(make_pictures(640), batch_size=32, shuffle=True, num_workers=1)
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(128, 4),
    ).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.003)
    for epoch in range(3):
        for pictures, labels in loader:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(pictures.to(device)), labels.to(device))
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
