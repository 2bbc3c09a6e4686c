"""Each source of models, built small on the spot, against its library's own answers."""

import cv2
import numpy as np
import onnx
import pytest
import timm
import torch
import torchvision
import transformers
from PIL import Image
from torch import nn
from torchvision import transforms

from bystander import BystanderError
from bystander.config import ModelConfig
from bystander.files import file_digest
from bystander.inference.folding import fold_batch_norm
from bystander.inference.runner import Runner
from bystander.models.outputs import match_outputs
from bystander.models.sources.loaders import load_classifier
from bystander.models.sources.module_source import network_of
from bystander.models.sources.timm_source import imagenet_names
from bystander.models.transforms import preprocessing_of

CLASSES = ["cat", "dog", "bird"]
# Four widths in a row meet every way of rounding a centre crop.
PHOTOS = [
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (9, 9, 3), dtype=np.uint8)).resize(size)
    for size in [(50, 77), (44, 40), (45, 40), (46, 40), (47, 40)]
]
NORMALISE = [transforms.ToTensor(), transforms.Normalize((0.5, 0.4, 0.3), (0.2, 0.3, 0.25))]
CROP = transforms.Compose([transforms.Resize(40), transforms.CenterCrop(32), *NORMALISE])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def used(module):
    """With batch norm statistics that are not those of a fresh layer."""
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.running_mean.normal_(0, 0.1)
            layer.running_var.uniform_(0.5, 2)
    return module.eval()


def small(*between, last=()):
    body = [nn.Conv2d(3, 4, 3), *between, nn.BatchNorm2d(4), nn.ReLU(), nn.AdaptiveAvgPool2d(3), nn.Flatten()]
    return used(nn.Sequential(*body, nn.Linear(36, 3), *last))


def load(folder, source="module", given=None, **settings):
    return load_classifier(ModelConfig(source=source, **settings), folder, given=given)


def assert_same_logits(classifier, module, transform, tolerance=1e-4):
    frames = [classifier.preprocessing.geometry.fit_photo(photo) for photo in PHOTOS]
    features = Runner(classifier, torch.device("cpu")).features(frames)
    with torch.no_grad():
        theirs = module(torch.stack([transform(photo) for photo in PHOTOS]))
    ours = classifier.head.logits(features) if classifier.head else features
    np.testing.assert_allclose(ours, theirs, atol=tolerance * float(theirs.abs().max()))


@pytest.mark.parametrize("names", [CLASSES, {"2": "bird", "0": "cat", "1": "dog"}])
def test_a_timm_folder(tmp_path, names):
    module = used(timm.create_model("test_resnet", num_classes=3))
    timm.models.save_for_hf(module, tmp_path / "model", {"label_names": names}, safe_serialization=True)
    classifier = load(tmp_path, "timm:model")
    assert (classifier.classes, classifier.head.name) == (tuple(CLASSES), "fc")
    assert_same_logits(classifier, module, timm.data.create_transform(**timm.data.resolve_model_data_config(module)))


@pytest.mark.parametrize("weights", [False, True], ids=["its own weights", "named weights"])
@pytest.mark.parametrize("kind", ["resnet", "vit"])
def test_a_hugging_face_folder(tmp_path, kind, weights):
    if kind == "resnet":
        shape = {"embedding_size": 8, "hidden_sizes": [8], "depths": [1]}
        processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 32}, crop_pct=0.8)
    else:
        shape = {"hidden_size": 12, "intermediate_size": 8, "num_hidden_layers": 1, "image_size": 32}
        processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
    config = transformers.AutoConfig.for_model(kind, id2label=dict(enumerate(CLASSES)), **shape)
    module = used(transformers.AutoModelForImageClassification.from_config(config))
    module.save_pretrained(tmp_path / "model")
    processor.save_pretrained(tmp_path / "model")
    classifier = load(tmp_path, "hf:model", weights=tmp_path / "model" / "model.safetensors" if weights else None)
    assert (classifier.classes, classifier.task) == (tuple(CLASSES), "multiclass")
    assert_same_logits(
        classifier,
        lambda batch: module(batch).logits,
        lambda photo: processor(photo, return_tensors="pt")["pixel_values"][0],
    )


def test_torchvision_with_weights_and_a_class_list_from_windows(tmp_path):
    module = used(torchvision.models.shufflenet_v2_x0_5(num_classes=3))
    torch.save(module.state_dict(), tmp_path / "model.pth")
    (tmp_path / "classes.txt").write_bytes(b"\xef\xbb\xbfcat \r\ndog\r\nbird\r\n\r\n")
    files = {"weights": tmp_path / "model.pth", "classes": tmp_path / "classes.txt"}
    classifier = load(tmp_path, "torchvision:shufflenet_v2_x0_5", **files)
    assert classifier.classes == tuple(CLASSES)
    assert_same_logits(classifier, module, torchvision.models.ShuffleNet_V2_X0_5_Weights.DEFAULT.transforms())


@pytest.mark.parametrize(("batch", "channels_last"), [(1, False), (4, False), ("any", True)])
def test_an_onnx_graph(tmp_path, batch, channels_last):
    weight, make = torch.randn(3 * 8 * 12, 3), onnx.helper
    shape = [batch, 8, 12, 3] if channels_last else [batch, 3, 8, 12]
    graph = make.make_graph(
        [make.make_node("Flatten", ["x"], ["flat"]), make.make_node("MatMul", ["flat", "w"], ["y"])],
        "linear",
        [make.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [make.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [batch, 3])],
        [onnx.numpy_helper.from_array(weight.numpy(), "w")],
    )
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8), tmp_path / "a.onnx")
    classifier = load(tmp_path, "onnx:a.onnx", classes=CLASSES, mean=(0, 0, 0), std=(1, 1, 1))
    assert classifier.head is None
    assert_same_logits(
        classifier,
        lambda images: (images.permute(0, 2, 3, 1) if channels_last else images).flatten(1) @ weight,
        transforms.Compose([transforms.Resize((8, 12)), transforms.ToTensor()]),
    )


@pytest.mark.parametrize(
    "steps",
    [
        [transforms.Resize(40), transforms.CenterCrop(32)],
        [transforms.Resize(33, transforms.InterpolationMode.BICUBIC), transforms.CenterCrop(33)],
        [transforms.Resize((24, 36))],
        [transforms.Resize((40, 40)), transforms.CenterCrop(32)],
    ],
)
def test_a_module_with_its_transform(tmp_path, steps):
    module, transform = small().train(), transforms.Compose([*steps, *NORMALISE])
    classifier = load(tmp_path, given=network_of(module, transform), classes=CLASSES)
    assert module.training
    assert_same_logits(classifier, module.eval(), transform)


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([transforms.Resize(32)], "masks cannot follow"),
        ([transforms.RandomCrop(32)], "is random"),
        ([CROP.transforms[1], transforms.Grayscale(3)], "masks cannot follow"),
    ],
)
def test_a_transform_that_masks_cannot_follow_is_refused(steps, reason):
    with pytest.raises(BystanderError, match=reason):
        network_of(small(), transforms.Compose([*steps, *NORMALISE]))


def test_the_head_is_found_or_named(tmp_path):
    def head(last, **settings):
        return load(tmp_path, given=network_of(small(last=[last]), CROP), classes=CLASSES, **settings).head

    assert head(nn.Softmax(1)).name == "5"
    assert head(nn.Tanh()) is None
    assert head(nn.Tanh(), head="5").weight.shape == (3, 36)
    with pytest.raises(BystanderError, match=r"no linear layer called 'fc'\. Its last ones are 5"):
        head(nn.Tanh(), head="fc")


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("resnet18", {}, "Unknown model source"),
        ("timm:resnet_18", {}, "timm has no model"),
        ("torchvision:resnet18.V9", {}, "no weights called 'V9'"),
        ("onnx:absent.onnx", {}, r"Cannot load .*absent\.onnx"),
        ("python:model.py", {}, "python:file.py:function"),
        ("python:model.py:absent", {}, r"calling absent\(\) failed"),
        ("python:model.py:make", {}, "List all 3 as `classes`"),
        ("python:model.py:make", {"classes": ["cat"]}, "3 outputs, but there are 1 classes"),
    ],
)
def test_a_source_that_cannot_be_used_says_why(tmp_path, source, settings, message):
    (tmp_path / "model.py").write_text("from torch import nn\ndef make(): return nn.AdaptiveAvgPool2d(1)")
    with pytest.raises(BystanderError, match=message):
        load(tmp_path, source, **settings)


def test_a_model_that_ends_in_a_softmax_or_a_sigmoid_keeps_it(tmp_path):
    def task(*last, **settings):
        return load(tmp_path, given=network_of(small(last=last), CROP), classes=CLASSES, **settings).task

    assert (task(nn.Softmax(1)), task(nn.LogSoftmax(1)), task(nn.Sigmoid())) == (
        "multiclass",
        "multiclass",
        "multilabel",
    )
    assert (task(), task(nn.Tanh(), nn.Softmax(1), head="5")) == (None, "multiclass")
    with pytest.raises(BystanderError, match="ends in a softmax"):
        task(nn.Softmax(1), task="multilabel")


def test_one_head_of_a_distilled_model_is_not_the_model(tmp_path):
    shape = {"img_size": 32, "embed_dim": 12, "depth": 1, "num_classes": 3}
    network = network_of(timm.create_model("deit_tiny_distilled_patch16_224", **shape), CROP)
    assert load(tmp_path, given=network, classes=CLASSES).head is None
    with pytest.raises(BystanderError, match="only a part of the model's answer"):
        load(tmp_path, given=network, classes=CLASSES, head="head")


class Cosine(nn.Linear):
    def forward(self, features):
        return super().forward(nn.functional.normalize(features))


@pytest.mark.parametrize(("kind", "is_head"), [(timm.layers.Linear, True), (Cosine, False)])
def test_a_subclass_of_linear_is_the_head_where_it_acts_as_one(tmp_path, kind, is_head):
    module = small(last=[kind(3, 3)])
    classifier = load(tmp_path, given=network_of(module, CROP), classes=CLASSES)
    assert bool(classifier.head) == is_head
    assert_same_logits(classifier, module, CROP)


def test_a_model_of_one_channel(tmp_path):
    module = used(torchvision.models.shufflenet_v2_x0_5(num_classes=3))
    module.conv1[0] = nn.Conv2d(1, 24, 3, 2, 1, bias=False)
    torch.save(module.state_dict(), path := tmp_path / "a.pt")
    classifier = load(tmp_path, "torchvision:shufflenet_v2_x0_5", weights=path, classes=CLASSES, mean=0.4, std=0.2)
    steps = [transforms.ToTensor(), transforms.Grayscale(), transforms.Normalize(0.4, 0.2)]
    transform = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224), *steps])
    assert_same_logits(classifier, module, transform, 1e-3)
    assert network_of(module, transform).preprocessing.channels == "grey"


def with_opencv(method):
    return lambda photo: (
        torch.from_numpy(cv2.resize(np.asarray(photo), (32, 32), interpolation=method)).permute(2, 0, 1) / 255
    )


BORDER = timm.data.create_transform(32, crop_mode="border", crop_pct=0.9, interpolation="bicubic")


@pytest.mark.parametrize(
    "transform",
    [
        *map(with_opencv, (cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA, cv2.INTER_NEAREST)),
        transforms.Compose([transforms.ToTensor(), transforms.Resize(40, antialias=False), transforms.CenterCrop(32)]),
        transforms.Compose([transforms.ToTensor(), transforms.Resize((224, 224), antialias=False)]),
        transforms.Compose([transforms.ToTensor(), transforms.Resize((224, 224))]),
        BORDER,
    ],
)
def test_a_large_sharp_photo_is_framed_as_the_transform_does(tmp_path, transform):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (900, 1500, 3), np.uint8)).save(
        path := tmp_path / "a.jpg"
    )
    preprocessing = preprocessing_of(transform)
    mean, std = np.array([preprocessing.mean, preprocessing.std])
    theirs = (transform(Image.open(path)).permute(1, 2, 0).numpy() * std + mean) * 255
    geometry = preprocessing.geometry
    ours = geometry.fit_photo(Image.open(path)) if geometry.antialias else geometry.read_frame(path, file_digest(path))
    assert np.abs(ours - theirs).mean() < 0.5


def test_timms_border_is_not_cropped(tmp_path):
    module = used(timm.create_model("test_resnet", num_classes=3, pretrained_cfg_overlay={"crop_mode": "border"}))
    timm.models.save_for_hf(module, tmp_path / "model", {"label_names": CLASSES}, safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    assert_same_logits(load(tmp_path, "timm:model"), module, transform)


def test_hugging_face_with_blue_first_and_a_problem_type(tmp_path):
    shape = {"embedding_size": 8, "hidden_sizes": [8], "depths": [1], "problem_type": "multi_label_classification"}
    module = used(transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=3, **shape)))
    processor = transformers.MobileViTImageProcessor(size={"shortest_edge": 36}, crop_size={"height": 32, "width": 32})
    module.save_pretrained(tmp_path)
    with pytest.raises(BystanderError, match=r"has no preprocessor_config\.json"):
        load(tmp_path, "hf:.")
    processor.save_pretrained(tmp_path)
    classifier = load(tmp_path, "hf:.", weights=tmp_path / "model.safetensors", classes=CLASSES)
    assert (classifier.task, classifier.preprocessing.channels) == ("multilabel", "bgr")
    assert_same_logits(
        classifier,
        lambda batch: module(batch).logits,
        lambda photo: processor(photo, return_tensors="pt")["pixel_values"][0],
    )


def decide(outputs, classes, task="multiclass", **settings):
    return match_outputs(outputs, task, ModelConfig(source="module", **settings), classes, ())


@pytest.mark.parametrize(
    ("outputs", "classes", "columns"),
    [
        (["2", "10", "1"], ["1", "10", "2"], {"2": [0], "10": [1], "1": [2]}),
        (["Dining_Table", "CAT", "bird"], ["cat", "diningtable", "fish"], {"diningtable": [0], "cat": [1]}),
        (["hotdog, hot dog, red hot", "tench"], ["hot dog"], {"hot dog": [0]}),
    ],
)
def test_classes_match_by_name(outputs, classes, columns):
    assert decide(outputs, classes).columns == columns


@pytest.mark.parametrize(
    "outputs", [imagenet_names(), torchvision.models.ResNet18_Weights.DEFAULT.meta["categories"]], ids=["timm", "tv"]
)
def test_synsets_match_imagenets_words_and_tell_its_two_cranes_apart(outputs):
    columns = {"n01440764": [0], "n02012849": [134], "n03126707": [517]}
    assert decide(outputs, list(columns)).columns == columns
    assert decide(["crane", "Tench"], list(columns)).columns == {"n01440764": [1]}


def test_many_outputs_map_to_one_class():
    class_map = {"tabby": "cat", "Siamese": "Cat", "kite": ""}
    decisions = decide(["tabby, tabby cat", "kite", "siamese", "dog"], ["cat", "dog", "kite"], class_map=class_map)
    answers = decisions.answers(np.log([[0.1, 0.2, 0.4, 0.3]]))
    assert (decisions.classes, answers.detected.tolist()) == (("cat", "dog"), [[True, False]])
    assert answers.probability[0] == pytest.approx([0.5, 0.3])


def test_a_threshold_may_use_the_name_of_a_mapped_output():
    decisions = decide(["tabby", "dog"], CLASSES, "multilabel", class_map={"tabby": "cat"}, threshold={"tabby": 0.2})
    assert decisions.thresholds == {"cat": 0.2, "dog": 0.5}


def test_a_single_output_gets_no_softmax():
    assert decide(["cat"], CLASSES).answers(np.array([[-2.0], [2.0]])).detected.tolist() == [[False], [True]]


@pytest.mark.parametrize(
    ("outputs", "settings", "message"),
    [
        (["LABEL_0", "LABEL_1"], {}, r"None of the model's classes \(LABEL_0, LABEL_1\)"),
        (["tabby"], {"class_map": {"taby": "cat"}}, "Did you mean 'tabby'"),
        (["tabby"], {"class_map": {"tabby": "cats"}}, "Did you mean 'cat'"),
        (["cat"], {"threshold": {"cats": 0.2}}, "Did you mean 'cat'"),
    ],
)
def test_names_with_no_match_are_shown(outputs, settings, message):
    with pytest.raises(BystanderError, match=message):
        decide(outputs, CLASSES, **settings)


class Skip(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution, self.norm = nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4)

    def forward(self, images):
        return self.norm(between := self.convolution(images)) + between


@pytest.mark.parametrize(
    ("between", "norms_left"), [((), 0), ((nn.ReLU(inplace=True),), 1), ((Skip(),), 2)], ids=["plain", "ReLU", "skip"]
)
def test_folding_batch_norm_changes_no_output(between, norms_left):
    module, batch = small(*between), torch.randn(3, 3, 16, 16)
    folded = fold_batch_norm(module, torch.randn(2, 3, 16, 16))
    assert sum(isinstance(layer, nn.BatchNorm2d) for layer in folded.modules()) == norms_left
    torch.testing.assert_close(folded(batch), module(batch))
