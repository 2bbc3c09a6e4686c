"""A scene classifier, street or not by COCO's captions, audited against COCO's objects."""

import json
import re
from pathlib import Path

import pandas as pd

from common import arguments, coco_data, trained_audit

STREET = re.compile(r"\bstreets?\b", re.IGNORECASE)


def scene_labels(data: Path) -> pd.DataFrame:
    document = json.loads((data / "annotations/captions.json").read_text())
    streets = {each["image_id"] for each in document["annotations"] if STREET.search(each["caption"])}
    return pd.DataFrame(
        {"image": each["file_name"], "label": "street" if each["id"] in streets else "elsewhere"}
        for each in document["images"]
    )


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    options.audit.mkdir(parents=True, exist_ok=True)
    scene_labels(options.data).to_csv(options.audit / "scenes.csv", index=False)
    patterns = trained_audit(options.audit, coco_data(options.data) | {"labels": "scenes.csv"}).scan()
    tested = patterns.query("status == 'tested'")
    print(f"{tested['significant'].sum()} of {len(tested)} tests are significant.")
    print(tested.head(10)[["main", "spurious", "probe", "images", "flip_rate", "control_rate", "significant"]].round(2))
