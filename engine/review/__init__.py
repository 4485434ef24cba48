"""Serving pairs to a reviewer, and saving what they do.

`service.py` starts a `ReviewSession` (`session.py`), which takes pairs from one of the `queues` and
reads each as a `ReviewItem` (`item.py`). `browser.py` finds and describes pairs outside any queue.

`__init__.pyi` lists what a front end may use. Each name is imported when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
