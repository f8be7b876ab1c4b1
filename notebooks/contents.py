"""Which notebook makes each exhibit."""

#: The papers' 24 exhibits: anchor, then notebook and title.
PAPER_EXHIBITS = {
    "dtlda-fig-1": ("dtlda/method", "The framework"),
    "dtlda-fig-2": ("dtlda/method", "The deep autoencoder"),
    "dtlda-fig-3": ("dtlda/method", "The flow of the model"),
    "dtlda-fig-4": ("dtlda/images", "Accuracy on the image tasks, by α = β"),
    "dtlda-fig-5": ("dtlda/newsgroups", "Accuracy on the text tasks"),
    "dtlda-fig-6": ("dtlda/comparison", "Against transfer methods, on images"),
    "dtlda-fig-7": ("dtlda/comparison", "Against transfer methods, on text"),
    "dtlda-fig-8": ("dtlda/comparison", "Against plain classifiers, on images"),
    "dtlda-fig-9": ("dtlda/comparison", "Against plain classifiers, on text"),
    "dtlda-table-1": ("dtlda/method", "Notation"),
    "dtlda-table-2": ("dtlda/images", "The image domains"),
    "dtlda-table-3": ("dtlda/newsgroups", "The text domains"),
    "dtlda-table-4": ("dtlda/comparison", "D-TLDA's margins"),
    "dtlda-table-5": ("dtlda/images", "Accuracy on each image task"),
    "dtlda-table-6": ("dtlda/newsgroups", "Accuracy on each text task"),
    "multidtnn-fig-1": ("multidtnn/method", "Multi-source transfer"),
    "multidtnn-fig-2": ("multidtnn/method", "The framework"),
    "multidtnn-fig-3": ("multidtnn/method", "One adapted network"),
    "multidtnn-fig-4": ("multidtnn/convergence", "Convergence"),
    "multidtnn-fig-5": ("multidtnn/convergence", "Accuracy against λ"),
    "multidtnn-table-1": ("multidtnn/method", "The training procedure"),
    "multidtnn-table-2": ("multidtnn/tables", "Thirteen methods on Office-31"),
    "multidtnn-table-3": ("multidtnn/tables", "Thirteen methods on Office-Caltech-10"),
    "multidtnn-table-4": ("multidtnn/tables", "Thirteen methods on Office-Home or its stand-in"),
}
# Other exhibits name their notebook by the first word of their anchor.
_CHAPTERS = {
    "algorithm": "dtlda/method",
    "digits": "dtlda/method",
    "sensitivity": "dtlda/images",
    "filter": "dtlda/filter",
    "training": "dtlda/training",
    "settings": "multidtnn/settings",
    "backbone": "multidtnn/backbones",
    "margins": "multidtnn/tables",
    "ablation": "multidtnn/ablation",
    "auto": "beyond/auto_transfer",
    "mine": "beyond/add_your_method",
    "build": "multidtnn/method",
    "primer": "beyond/primer",
    "evidence": "beyond/evidence",
    "found": "findings",
    "verdicts": "findings",
    "status": "beyond/status",
    "speed": "beyond/performance",
}


def notebook_of(anchor: str) -> str | None:
    return PAPER_EXHIBITS[anchor][0] if anchor in PAPER_EXHIBITS else _CHAPTERS.get(anchor.partition("-")[0])


def protocol_title(protocol: str) -> str:
    """What the book calls a protocol. The code's name ``paper`` would read as the paper's own result."""
    return {"paper": "shared rows", "disjoint": "disjoint rows"}.get(protocol, protocol)


def label_of(anchor: str) -> str:
    """Such as ``Figure 4``, for an exhibit of a paper."""
    _, kind, number = anchor.split("-")
    return f"{'Figure' if kind == 'fig' else 'Table'} {number}"
