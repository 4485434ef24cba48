"""Keep customers' details out of a store, and take them out of one.

`__init__.pyi` lists what a front end may use. Each name is imported when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
