"""Models and transforms as people wrap them give the model's own answers."""

from types import SimpleNamespace

import albumentations as a
import datasets
import numpy as np
import pytest
import timm
import torch
import transformers
from albumentations.pytorch import ToTensorV2
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import nn
from torchvision import transforms as t

import bystander
from bystander import BystanderError
from bystander.config import ModelConfig
from bystander.loading.other_model import with_weights
from bystander.models.head import probe_batch, scores_of
from bystander.models.sources.loaders import load_classifier
from plain_worlds import sticker, write_photos

NAMES, NORMALISE = ["kind0", "kind1"], [t.ToTensor(), t.Normalize((0.5, 0.4, 0.3), (0.2, 0.2, 0.3))]
PLAIN = t.Compose([t.Resize((32, 32)), *NORMALISE])


class Net(nn.Module):
    def __init__(self, answer=lambda logits, features: logits):
        super().__init__()
        torch.manual_seed(0)
        self.body = nn.Sequential(nn.Conv2d(3, 8, 3, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten())
        self.fc, self.answer = nn.Linear(32, 2), answer
        self.fc.weight.data *= 8

    def forward(self, images):
        return self.answer(self.fc(features := self.body(images)), features)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    write_photos(folder := tmp_path_factory.mktemp("wide"), {sticker: (0.8, 0.2)}, {"train": 60, "test": 60})
    for path in folder.glob("data/*/*/*"):
        Image.open(path).resize((91, 64)).save(path)
    return folder / "data"


def assert_own_answers(audit, transform, model=None):
    ours = audit.predictions()
    batch = torch.stack([torch.as_tensor(transform(Image.open(path))) for path in ours["path"]])
    assert ours[NAMES].to_numpy() == pytest.approx((model or Net())(batch).softmax(1).detach().numpy(), abs=0.01)


def albumented(*steps):
    transform = a.Compose([*steps, a.Normalize(), ToTensorV2()])
    return transform, lambda photo: transform(image=np.asarray(photo))["image"]


PROCESSOR = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
TRANSFORMS = {
    "resize": albumented(a.Resize(32, 32)),
    "crop": albumented(a.SmallestMaxSize(40), a.CenterCrop(32, 32)),
    "pad": albumented(a.LongestMaxSize(32), a.PadIfNeeded(32, 32)),
    "processor": (PROCESSOR, lambda photo: PROCESSOR(photo)["pixel_values"][0]),
    "no resize": (t.Compose(NORMALISE),) * 2,
    "grey": (t.Compose([t.Grayscale(3), *PLAIN.transforms]),) * 2,
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_as_they_are(data, tmp_path, name):
    given, as_function = TRANSFORMS[name]
    bystander.init(tmp_path, data, Net(), transform=given, classes=NAMES)
    assert_own_answers(bystander.open(tmp_path, model=Net(), transform=given), as_function)


def test_a_training_transform_is_refused_as_random(data, tmp_path):
    with pytest.raises(BystanderError, match="is random"):
        bystander.init(tmp_path, data, Net(), transform=t.Compose([t.RandomHorizontalFlip(), PLAIN]), classes=NAMES)


@pytest.mark.parametrize(
    "model",
    [
        lambda: Net(lambda logits, features: (features, logits)),
        lambda: Net(lambda logits, features: {"embedding": features, "out": logits, "loss": None}),
        lambda: torch.jit.trace(Net(), torch.zeros(1, 3, 32, 32)),
    ],
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_outputs_as_they_are(data, tmp_path, model):
    assert_own_answers(bystander.init(tmp_path, data, model(), transform=PLAIN, classes=NAMES), PLAIN)


def test_from_datasets_and_albumentations_to_an_export_and_the_gate_on_a_module(data, tmp_path):
    paths, (transform, as_function), model = sorted(data.glob("*/*/*")), TRANSFORMS["crop"], Net()
    columns = {"image": list(map(str, paths)), "label": [each.parent.name for each in paths]}
    columns |= {"site": [int((np.asarray(Image.open(each))[3, :, :2] > 200).all(1).any()) for each in paths]}
    whole = datasets.Dataset.from_dict(columns).cast_column("image", datasets.Image()).class_encode_column("label")
    splits = whole.train_test_split(0.5, seed=0)
    audit = bystander.init(tmp_path, splits, Net(), transform=transform, classes=NAMES, trained_on=["train"])
    audit.label("kind0", "site", "spurious")
    audit.mitigate("balance")
    model.load_state_dict(load_file(exported := audit.export(tmp_path / "repaired.safetensors")))
    assert not torch.equal(model.fc.weight, Net().fc.weight)
    assert_own_answers(bystander.open(tmp_path, model=model, transform=transform), as_function, model)
    assert audit.check(nn.DataParallel(model))["patterns"] == audit.check(exported)["patterns"]


def test_float32_weights_are_not_rounded_to_a_configs_bfloat16(tmp_path):
    config = transformers.ViTConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8, image_size=32
    )
    (model := transformers.ViTForImageClassification(config)).save_pretrained(tmp_path)
    PROCESSOR.save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text((tmp_path / "config.json").read_text().replace('"float32"', '"bfloat16"'))
    settings = ModelConfig(source=f"hf:{tmp_path}", weights=tmp_path / "model.safetensors", classes=NAMES)
    assert np.array_equal(load_classifier(settings, tmp_path).head.weight, model.classifier.weight.detach())


def test_levit_forgets_its_cached_biases_under_other_weights(data, tmp_path):
    for name in ("first", "second"):
        model = timm.create_model("levit_128s", num_classes=2).eval()
        for key, parameter in model.named_parameters():
            parameter.data.normal_(0, 3 if "attention_biases" in key else 0.1)
        save_file(model.state_dict(), tmp_path / f"{name}.safetensors")
    first = load_classifier(
        ModelConfig(source="timm:levit_128s", weights=tmp_path / "first.safetensors", classes=NAMES), tmp_path
    )
    caches = [layer.attention_bias_cache for layer in first.module.modules() if hasattr(layer, "attention_bias_cache")]
    assert all(caches)
    audited = SimpleNamespace(
        classifier=first, config=ModelConfig(source="timm:levit_128s"), with_classifier=lambda own, _: own
    )
    second, batch = with_weights(audited, tmp_path / "second.safetensors"), probe_batch(first.preprocessing)
    assert torch.equal(scores_of(second.module, batch), model(batch))


def framed_audit(folder, data, steps, epochs):
    """A network that has learnt random labels by heart, behind these steps."""
    torch.manual_seed(0)
    paths, transform = sorted(data.glob("*/*/*")), t.Compose([*steps, t.ToTensor(), t.Normalize([0.5] * 3, [0.5] * 3)])
    labels, model = torch.randint(2, (len(paths),)), timm.create_model("test_resnet", num_classes=2)
    batch, optimiser = (
        torch.stack([transform(Image.open(each)) for each in paths[60:]]),
        torch.optim.Adam(model.parameters(), 0.01),
    )
    for _ in range(epochs):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(batch), labels[60:]).backward()
        optimiser.step()
    save_file(model.eval().state_dict(), folder / "own.safetensors")
    rows = (f"{path},{NAMES[label]},{path.parent.parent.name}" for path, label in zip(paths, labels, strict=True))
    (folder / "labels.csv").write_text("\n".join(["image,label,split", *rows]))
    words = [
        "init",
        folder / "audit",
        "--data",
        folder / "labels.csv",
        "--model",
        "timm:test_resnet",
        "--classes",
        ",".join(NAMES),
    ]
    return [*words, "--weights", folder / "own.safetensors", "--mean", "0.5", "--std", "0.5,0.5,0.5"], transform, model


def test_the_size_and_the_resizing_are_found_by_the_loss_on_training_photos(data, tmp_path, cli):
    words, transform, model = framed_audit(tmp_path, data, [t.Resize((64, 64), t.InterpolationMode.BICUBIC)], 60)
    assert "stretched to 64 by 64, going by its loss" in cli(*words)[1]
    assert_own_answers(bystander.open(tmp_path / "audit"), transform, model)


def test_where_nothing_settles_them_it_asks_and_takes_the_answer(data, tmp_path, cli):
    words, _, _ = framed_audit(tmp_path, data, [t.Resize((48, 80))], 60)
    code, _, error = cli(*words)
    assert code == 2 and "--size" in error and "--resize" in error
    cli(*words, "--size", 64, "--resize", "stretch")
    assert bystander.open(tmp_path / "audit").config.model.size == 64
