from .alpaca_eval import files as files
from .alpaca_eval.commands import AlpacaLab as AlpacaLab
from .alpaca_eval.commands import Evaluation as Evaluation
from .configs import load_judge as load_judge
from .configs import load_models as load_models
from .lab import Lab as Lab
from .lab import open_lab as open_lab
