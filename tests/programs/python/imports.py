"""Imports a large package, or reloads one module that leaks, and is then killed as a server is."""
import importlib
import os
import sys

import part_0

if sys.argv[1] == "import":
    importlib.import_module("whole")  # import
else:
    for _ in range(400):
        importlib.reload(part_0)  # reload
os.kill(os.getpid(), 9)
