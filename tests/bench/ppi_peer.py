"""Compute PPI++ with the ppi-python package. This runs in the peers' environment.

Each line of standard input is a JSON list of the votes, the verdicts on the same pairs, and the
verdicts on the other pairs. Each line of output is the estimate and its interval, in percent.
"""

import json
import sys

import numpy as np
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

for line in sys.stdin:
    votes, audited_verdicts, other_verdicts = (np.array(column) for column in json.loads(line))
    value = ppi_mean_pointestimate(votes, audited_verdicts, other_verdicts)
    low, high = ppi_mean_ci(votes, audited_verdicts, other_verdicts, alpha=0.05)
    print(json.dumps([100 * float(np.ravel(share)[0]) for share in (value, low, high)]))
