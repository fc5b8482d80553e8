"""Choose m of n candidates by alpha-fair welfare, under parity rules, and defend the choice.

The public names are listed in __init__.pyi. Each is imported on first use, so that a program pays
only for what it calls.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
