"""What calls into TensorFlow, Keras, NumPy and the standard library do to the abstract run."""
