"""ONNX's operators in terms of vkrun's ops."""
