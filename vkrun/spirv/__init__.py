"""SPIR-V: running glslang, reflecting a module, and holding the built modules."""
