from .forget import Forgetting as Forgetting
from .forget import forget_cases as forget_cases
