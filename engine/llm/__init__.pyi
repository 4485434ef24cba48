from .endpoints import EndpointOptions as EndpointOptions
from .model_config import ModelConfig as ModelConfig
from .model_config import plain_model as plain_model
from .model_config import with_temperature as with_temperature
from .requests import Prices as Prices
from .runner import RunStats as RunStats
from .tasks import RunOptions as RunOptions
