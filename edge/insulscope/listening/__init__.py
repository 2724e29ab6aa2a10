"""Hearing ultrasound: live on headphones, or from a file."""

from insulscope.listening.headphones import Headphones

__all__ = ["Headphones"]
