"""PPI++ from the ppi-python package, for each case on standard input. Runs in the peers' environment."""

import json
import sys

import numpy as np
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

for line in sys.stdin:
    arrays = [np.array(column) for column in json.loads(line)]
    results = (ppi_mean_pointestimate(*arrays), *ppi_mean_ci(*arrays, alpha=0.05))
    print(json.dumps([100 * float(np.ravel(result)[0]) for result in results]))
