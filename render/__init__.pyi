from .picture import Picture
from .single import chart

__all__ = ["Picture", "chart"]
