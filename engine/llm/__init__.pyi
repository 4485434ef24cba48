from .endpoints import EndpointOptions as EndpointOptions
from .jobs import RunStats as RunStats
from .model_config import ModelConfig as ModelConfig
from .model_files import load_models as load_models
from .requests import Prices as Prices
from .tasks import RunOptions as RunOptions
