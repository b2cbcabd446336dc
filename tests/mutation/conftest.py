import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))  # worker processes import `mutants` by name
