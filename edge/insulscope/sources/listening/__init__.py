"""Hearing ultrasound: live on headphones, or from a file."""

from insulscope.sources.listening.headphones import Headphones

__all__ = ["Headphones"]
