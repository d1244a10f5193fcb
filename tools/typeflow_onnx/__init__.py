"""Translates an ONNX model into a typeflow model struct. docs/onnx.md has a map of the modules."""
