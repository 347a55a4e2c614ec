"""The error for an adapter whose host library is not installed."""

from importlib import import_module


def require(library: str) -> None:
    """Import `library`, which is also the name of its extra, or say how to install it."""
    try:
        import_module(library)
    except ImportError as error:
        raise ImportError(
            f"akci_adapters.{library} needs {library}, which could not be imported ({error}). "
            f'Run `pip install {library}`, or `pip install ".[{library}]"` in a clone of akci.',
            name=library,
        ) from error
