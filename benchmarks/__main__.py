"""`python -m benchmarks [PART...]` prints Markdown tables. The soak runs only when named."""

import os
import sys
from importlib import import_module

from tests.rig import MODELS, SHARED

PARTS = (
    "detector",
    "conditions",
    "templates",
    "eigenfaces",
    "naming",
    "cost",
    "cameras",
    "interfaces",
)

os.environ |= {
    "OPENBLAS_NUM_THREADS": "1",
    "WATCHD_MODEL_DIR": str(MODELS),
    "OPENCV_LOG_LEVEL": "ERROR",
}
if not SHARED.is_dir():
    sys.exit(f"the benchmarks need the data and models in {SHARED}: see docs/training.md")
if unknown := set(sys.argv[1:]) - {*PARTS, "soak"}:
    sys.exit(f"no benchmark is named {min(unknown)}; they are {', '.join(PARTS)} and soak")
import_module("cv2").setNumThreads(1)
for part in sys.argv[1:] or PARTS:
    print(f"\n## {part}", flush=True)
    import_module(f"benchmarks.{part}").main()
