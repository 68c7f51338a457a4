"""A plain PyTorch loop on cogrel's trials: learn same-different on one family, and test on two."""

import torch
from torch.utils.data import DataLoader

import cogrel


def main() -> None:
    torch.manual_seed(0)
    model = cogrel.create_model("object-files", task="sd")  # or any nn.Module of your own
    optimiser = torch.optim.Adam(model.parameters(), lr=3e-3)
    training = cogrel.dataset("sd", "original", n=2000, split="train")
    for images, labels in DataLoader(training, batch_size=32, shuffle=True, num_workers=2):
        loss = torch.nn.functional.cross_entropy(model(images / 255), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    model.eval()
    for family in ("original", "arrows"):
        test = cogrel.dataset("sd", family, n=200)
        with torch.no_grad():
            right = sum((model(x / 255).argmax(1) == y).sum() for x, y in DataLoader(test, batch_size=50))
        print(f"{family}: {right / 200:.1%}")


if __name__ == "__main__":  # Workers import this file on macOS and Windows.
    main()
