"""Everything that rejudge does, apart from its screens and its SQL.

The names in `__init__.pyi` are its Python interface, which docs/reference/python.md describes.
Each is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
