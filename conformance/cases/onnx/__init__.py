"""Cases for ONNX ops, judged by onnxruntime."""
