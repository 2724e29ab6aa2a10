"""Keras to full-int8 TFLite."""
