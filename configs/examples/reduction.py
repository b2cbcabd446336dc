import numpy as np


def row_norms(x):
    return {"norms": np.linalg.norm(x.astype(np.float64), axis=1)}
