"""What real programs do, right and wrong: python scenes.py [--validate] [NAME...].

It ends with a line of JSON that has the kinds of finding that each scene should get.
"""

import json
import sys
from contextlib import suppress

import of_bindings  # noqa: F401
import of_images  # noqa: F401
import of_memory  # noqa: F401
import of_ordering  # noqa: F401
from engine import Engine
from stage import SCENES

names = [each for each in sys.argv[1:] if each != "--validate"] or sorted(
    SCENES, key=lambda name: "unknown" in name
)
engine = Engine(layers=["VK_LAYER_KHRONOS_validation"] * ("--validate" in sys.argv))
expected = {}
for engine.scene in names:
    function, argument, kinds = SCENES[engine.scene]
    with suppress(NotImplementedError):
        function(engine, argument)
        expected[engine.scene] = sorted(kinds)
print("done", json.dumps(expected))
