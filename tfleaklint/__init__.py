"""Finds, fixes and proves leaks in TensorFlow programs."""
