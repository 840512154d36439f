"""Writers: a graph as IR or as ONNX."""
