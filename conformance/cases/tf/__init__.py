"""Cases for TensorFlow ops. TensorFlow built and ran their graphs; `recorded.npz` holds both."""
