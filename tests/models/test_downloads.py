"""Each pretrained model that we fetch says what to do when that fails."""

import json
import os
import subprocess
import sys
from pathlib import Path

import bystander
from processes import free_port

# Each with the file that fetches it.
FETCH = """
import json, pathlib, torch
from bystander import BystanderError
from bystander.config import ModelConfig
from bystander.models.helpers import captioner, clip, detection, patches
from bystander.models.sources.loaders import load_classifier
from bystander.onboarding.baseline import DEFAULT_BACKBONE
from bystander.onboarding.importing import packed

cpu, said = torch.device("cpu"), []
source = lambda name: lambda: load_classifier(ModelConfig(source=name), pathlib.Path())
for file, load in (
    ("captioner", lambda: captioner.Captioner(cpu)),
    ("clip", lambda: clip.Clip("")),
    ("detection", lambda: detection.Detector(cpu, None)),
    ("detection", lambda: detection.Segmenter(cpu, None)),
    ("patches", lambda: patches.PatchModel(cpu, None)),
    ("packed", lambda: packed.unpacked(pathlib.Path("hf:someone/photos"), pathlib.Path())),
    ("timm_source", source(DEFAULT_BACKBONE)),
    ("hf_source", source("hf:microsoft/resnet-50")),
    ("torchvision_source", source("torchvision:resnet18")),
):
    try:
        load()
        said.append((file, "loaded"))
    except BystanderError as error:
        said.append((file, str(error)))
print(json.dumps(said))
"""


def test_every_failed_download_says_what_to_do(tmp_path):
    closed = f"http://127.0.0.1:{free_port()}"
    nowhere = {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "TORCH_HOME": str(tmp_path)}
    nowhere |= {"HF_ENDPOINT": closed, "HF_HUB_OFFLINE": "1", "https_proxy": closed, "no_proxy": "", "NO_PROXY": ""}
    result = subprocess.run([sys.executable, "-c", FETCH], capture_output=True, text=True, env=os.environ | nowhere)
    assert result.returncode == 0, result.stderr
    said = json.loads(result.stdout.splitlines()[-1])
    for file, message in said:
        assert "Could not load or download" in message and "this machine can reach" in message, file
    sources = Path(bystander.__file__).parent.rglob("*.py")
    assert {file for file, _ in said} == {path.stem for path in sources if "with downloading(" in path.read_text()}
