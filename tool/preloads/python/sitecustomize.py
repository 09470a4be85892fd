"""Starts unknot's preload, then gives way to the sitecustomize that this file hides.

Every Python that the command starts reads this file, so it keeps to syntax that all can parse.
"""

import os
import sys

try:
    import _unknot_imports

    _unknot_imports.watch()
except Exception:
    pass

folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]

# The name passes to the next module that has it. If none does, site.py expects the ImportError.
this_module = sys.modules.pop(__name__)
__import__(__name__)
