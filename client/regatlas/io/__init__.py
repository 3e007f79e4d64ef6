"""Files to AnnData and tables, and back. ``read`` loads on first use: tables need no anndata.

Start at ``cells``, which tells a file's format and hands it to that format's reader. Text goes
through ``lines``, ``dialect`` and ``numbers``, to ``matrix_table`` if it is an expression table
and to ``tables`` if it is a small one. Every output goes through ``writing``.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
