"""How much the simulator may do.

Work is estimated, in seconds, from what is executed. So the sample of workgroups, and with it the verdict,
is the same from run to run. The CPU's clock stops only a run that takes much longer than its estimate.
"""

import math
import time

_INSTRUCTION = 1e-6
_INSTRUCTION_PER_LANE = 0.45e-9
_ACCESS = 45e-6
_ACCESS_PER_CELL = 16e-9
_CLOCK_MARGIN = 1.35


class Exhausted(Exception):
    pass


class Budget:
    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = seconds
        self.spent = 0.0
        self._deadline = time.thread_time() + seconds * _CLOCK_MARGIN

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    @property
    def exhausted(self) -> bool:
        return self.spent > self.seconds or time.thread_time() > self._deadline

    def charge_instructions(self, count: int, lanes: int) -> None:
        self.spent += count * (_INSTRUCTION + lanes * _INSTRUCTION_PER_LANE)

    def charge_access(self, cells: int) -> None:
        self.spent += _ACCESS + cells * _ACCESS_PER_CELL
