"""Online learners play zero-sum games with stochastic side information."""

import lazy_loader

__version__ = "0.4.0"

# The public names are listed in __init__.pyi, where editors and type checkers see them too. Each
# loads on first use, so that the command line starts without numba, Ray or matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
