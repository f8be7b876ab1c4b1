"""The numbers that the two papers print. None of them is a result of this project."""

from importlib import resources

import pandas as pd

#: Mean accuracy over the 20 tasks at α = β = 10, from section 5.3 of the D-TLDA paper.
DTLDA = pd.DataFrame(
    {
        "TCA": (75.5, 68.3),
        "mSDA": (83.3, 73.32),
        "LR": (80.5, 77.1),
        "SVM": (84.4, 71.38),
        "NN": (80.56, 65.8),
        "ELM": (85.18, 72.91),
        "TLDA-1": (88.7, 82.6),
        "TLDA-2": (90.1, 87.7),
        "D-TLDA-1": (90.8, 93.2),
        "D-TLDA-2": (92.1, 93.7),
    },
    index=["ImageNet", "20 Newsgroups"],
).T
DTLDA_SETTING = 10.0

#: Tables 2 to 4 of the MultiDTNN paper, with a fine-tuned AlexNet: table, method, task, mean, sd.
MULTIDTNN = pd.read_csv(resources.files(__package__).joinpath("printed_multidtnn.csv").open())
MULTIDTNN_DATA = {2: "Office-31", 3: "Office-Caltech-10", 4: "Office-Home"}
