"""The alert service: tells teams about changes on their branches."""

from benchgate_alert.service import install

__all__ = ["install"]
