"""Train a ResNet-18 head on COCO photos, scan it, and compare the top pairs with SPIRE's."""

from common import arguments, coco_data, report, trained_audit

# The 29 pairs that Plumb, Ribeiro and Talwalkar identified, by Spurious.
PAPER = {
    "person": "couch, hair drier, toothbrush, knife, donut, hot dog, remote, cell phone, frisbee, handbag, tie, "
    "sports ball, snowboard, skateboard, skis, baseball bat, baseball glove, tennis racket",
    "dining table": "bowl, sandwich, spoon, knife, fork",
    "sheep": "bird, dog",
    "cat": "tie",
    "elephant": "bench",
    "airplane": "truck",
    "dog": "frisbee",
}

if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    audit = trained_audit(options.audit, coco_data(options.data))
    patterns = audit.scan()
    hidden = patterns[patterns["probe"] == "hide"]
    top = hidden.head(10)
    print(top[["main", "spurious", "images", "flip_rate", "control_rate", "unseen_flip_rate"]].round(2))
    first = audit.findings().head(10)
    report(
        mean_ap=audit.latest_scan().summary.accuracy.mean_ap,
        tested=int((hidden["status"] == "tested").sum()),
        significant=int(hidden["significant"].sum()),
        top_10_in_the_paper=sum(row.main in PAPER.get(row.spurious, "").split(", ") for row in top.itertuples()),
        first_10_findings_in_the_paper=sum(
            row.classes[0] in PAPER.get(row.name, "").split(", ") for row in first.itertuples()
        ),
    )
