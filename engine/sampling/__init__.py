"""Which votes are a random sample, and so may calibrate or decide.

There is one sampler, for the audit, the head to head and two judges' differences alike:

1. A `Population` (`populations.py`) is the pairs in question.
2. Each reviewer goes through it on a `Walk` (`walk.py`), in a random order of their own. Every
   step is stored before its pair is shown.
3. `read_sample` (`sample.py`) says which of those steps count, and what was voted on them.

`audit_sample.py`, `grade_sample.py`, `head_to_head.py` and `judge_sample.py` turn a sample into
arrays.

`__init__.pyi` lists what other packages may load lazily. Each name is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
