"""Device, Tensor and the op functions: select, plan, execute."""
