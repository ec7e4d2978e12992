"""Series: price files, patterns, and models that learn them."""

import lazy_loader

# __init__.pyi lists the public names. Each is imported when first used, so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
