"""The papers' own results in percent, by database and row, in the order of `COLUMNS`.

2019: tables 2, 3 and 6. 2018: tables 2 and 3, and section 4.6. None: the paper gives no figure.
"""

VERIFIED = "verified at 0.1% FAR"

COLUMNS = {
    "gavabdb": ("frontal", "looking up", "looking down", "left profile", "right profile"),
    "bosphorus": ("frontal", "yaw under 90", "yaw 90", "all poses"),
    "umbdb": ("frontal",),
    "frgc": ("frontal",),
}

RANK_1: dict[str, dict[str, tuple[float | None, ...]]] = {
    "gavabdb": {
        "2019 whole face, unweighted": (96.7, 96.7, 95.1, None, None),
        "2019 whole face": (100, 100, 98.4, None, None),
        "2019 left half, unweighted": (95.1, 93.4, 93.4, 91.8, None),
        "2019 left half": (98.4, 96.7, 96.7, 95.1, None),
        "2019 right half, unweighted": (93.4, 95.1, 91.8, None, 80.3),
        "2019 right half": (96.7, 98.4, 95.1, None, 83.6),
        "2019 averaged half, unweighted": (96.7, 96.7, 95.1, None, None),
        "2019 averaged half": (100, 100, 98.4, 95.1, 83.6),  # the profiles are from table 5
        "2018 weighted sum, unweighted": (93.44, 93.44, 91.8, 88.52, 77.05),
        "2018 weighted sum": (96.72, 96.72, 95.08, 91.8, 80.33),
        "2018 majority vote": (95.08, 95.08, 93.44, 90.16, 78.69),
        "2018 unified, unweighted": (96.72, 96.72, 95.08, 91.8, 80.33),
        "2018 unified": (100, 100, 98.4, 95.08, 83.61),
    },
    "bosphorus": {
        "2019 whole face, unweighted": (97.1, 92.2, None, 93.1),
        "2019 whole face": (100, 95.4, None, 96),
        # The paper gives one figure at 90 degrees, for each profile matched by the half that it shows.
        "2019 left half, unweighted": (95.2, 91.4, 84.3, 91.8),
        "2019 left half": (98.1, 94.5, 87.1, 94.9),
        "2019 right half, unweighted": (96.2, 91, 84.3, 91.3),
        "2019 right half": (99, 94.1, 87.1, 94.4),
        "2019 averaged half, unweighted": (97.1, 92.2, None, 93.1),
        "2019 averaged half": (100, 95.4, None, 96),
        "2018 weighted sum, unweighted": (94.29, 89.3, 80.5, 89.5),
        "2018 weighted sum": (96.19, 92.4, 83.3, 92.4),
        "2018 majority vote": (94.29, 90.3, 81.4, 90.5),
        "2018 unified, unweighted": (98.1, 91.2, 83.8, 92.7),
        "2018 unified": (100, 95.1, 86.7, 95.9),
    },
    "umbdb": {
        "2019 whole face, unweighted": (96.5,),
        "2019 whole face": (99.3,),
        "2019 left half, unweighted": (93.7,),
        "2019 left half": (97.2,),
        "2019 right half, unweighted": (94.4,),
        "2019 right half": (97.9,),
        "2019 averaged half, unweighted": (96.5,),
        "2019 averaged half": (99.3,),
        "2018 weighted sum, unweighted": (95.07,),
        "2018 weighted sum": (96.48,),
        "2018 majority vote": (95.07,),
        "2018 unified, unweighted": (97.89,),
        "2018 unified": (99.3,),
    },
    "frgc": {
        "2019 whole face": (99.8,),
        "2019 left half": (97.9,),
        "2019 right half": (96.8,),
        "2019 averaged half": (99.8,),
        "2018 unified": (99.8,),
    },
}

VERIFICATION: dict[str, dict[str, float]] = {
    "gavabdb": {
        "2019 whole face, SVM": 100,
        "2019 left half, SVM": 96.7,
        "2019 right half, SVM": 98.4,
        "2019 averaged half, SVM": 100,
        "2018 SVM": 100,
        "2018 CNN": 98.4,
        "2018 AdaBoost": 96.72,
        "2018 random forest": 93.44,
        "2018 decision tree": 90.16,
    },
    "frgc": {
        "2019 whole face, SVM": 99.6,
        "2019 left half, SVM": 97.6,
        "2019 right half, SVM": 96.4,
        "2019 averaged half, SVM": 99.6,
        "2018 SVM": 99.57,
    },
}


def published(database: str, row: str, column: str) -> float | None:
    if column == VERIFIED:
        return VERIFICATION.get(database, {}).get(row)
    figures = RANK_1[database].get(row)
    return figures[COLUMNS[database].index(column)] if figures else None
