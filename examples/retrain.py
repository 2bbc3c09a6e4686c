"""Fine-tune a network on class folders, audit it, train it again without its shortcut, and gate the result.

    python retrain.py DATA OUT            # trains, audits, and lists the findings
    python retrain.py DATA OUT --spurious ID [--valid ID ...]

DATA has the folders train and val, each with a folder for each class.
"""

import argparse
import sys
from pathlib import Path

import timm
import torch
from safetensors.torch import save_file
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms
from torchvision.datasets import ImageFolder

import bystander


class Photos(Dataset):
    """With `ingredients`, each photo may get a cause added, and comes with the offsets for its logits."""

    def __init__(self, folder, transform, ingredients=None):
        self.files, self.transform, self.ingredients = ImageFolder(folder), transform, ingredients

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        (image, label), offsets = self.files[index], torch.zeros(len(self.files.classes))
        if self.ingredients:
            image, offsets = self.ingredients.edit(image, self.files.samples[index][0])
        return self.transform(image), label, torch.as_tensor(offsets)


def train(options, out, ingredients=None):
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = timm.create_model(options.model, pretrained=True, num_classes=len(options.classes))
    model.to(device, memory_format=torch.channels_last)
    normalise = transforms.Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    steps = [
        transforms.Resize((options.size,) * 2),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        normalise,
    ]
    photos = Photos(options.data / "train", transforms.Compose(steps), ingredients)
    loader = DataLoader(photos, 32, shuffle=True, drop_last=True, num_workers=options.workers)
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, options.rate, total_steps=options.epochs * len(loader))
    for _ in range(options.epochs):
        for images, labels, offsets in loader:
            with torch.autocast(device, torch.bfloat16):
                logits = model(images.to(device, memory_format=torch.channels_last))
            # The offsets say what the shortcut says, so the network need not learn it. They are for training only.
            loss = nn.functional.cross_entropy(logits.float() + offsets.to(device), labels.to(device))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    save_file({key: tensor.cpu().contiguous() for key, tensor in model.state_dict().items()}, out)
    return out


def parse(words=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--spurious", nargs="+", default=[], metavar="ID")
    parser.add_argument("--valid", nargs="+", default=[], metavar="ID")
    parser.add_argument("--model", default="resnet18.tv_in1k")
    parser.add_argument("--size", type=int, default=160)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--rate", type=float, default=4e-4)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args(words)
    options.classes = ImageFolder(options.data / "train").classes
    return options


def main(words=None):
    options = parse(words)
    options.out.mkdir(parents=True, exist_ok=True)
    if not (first := options.out / "first.safetensors").exists():
        train(options, first)
    settings = {"classes": options.classes, "trained_on": ["train"], "size": options.size, "resize": "stretch"}
    audit = bystander.init(options.out / "audit", options.data, f"timm:{options.model}", weights=first, **settings)
    if not options.spurious:
        audit.run()
        print(
            audit.findings().query("major")[["id", "name", "accuracy_usual", "accuracy_unusual"]].to_string(index=False)
        )
        print(f"Look at them with `bystander serve {audit.path}`, and run this again with --spurious ID.")
        return 0
    for verdict, ids in (("spurious", options.spurious), ("valid", options.valid)):
        for finding in ids:
            audit.label_finding(finding, verdict)
    result = audit.check(train(options, options.out / "second.safetensors", audit.ingredients()))
    print(f"The gate: {result['result']}. {result['reason']}")
    return 0 if result["result"] == "pass" else 1


if __name__ == "__main__":
    sys.exit(main())
