from .forget import Forgetting as Forgetting
from .forget import exchanging_tombstones as exchanging_tombstones
from .forget import forget_cases as forget_cases
from .redact import redact_typed as redact_typed
