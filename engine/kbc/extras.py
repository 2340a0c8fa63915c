"""The optional parts of an installation."""

from importlib.util import find_spec

from kbc_grammar.diagnostics import KbcError

_MODULES = {
    "recognizer": ("PIL", "safetensors", "torch", "matplotlib", "threadpoolctl"),
    "sorter": ("PIL", "safetensors", "threadpoolctl"),
    "server": ("fastapi", "python_multipart", "uvicorn"),
    "cluster": ("distributed",),
    "sklearn": ("sklearn",),
}


def require(extra: str, purpose: str) -> None:
    """Name the extra to install, unless it is there."""
    if not all(find_spec(module) for module in _MODULES[extra]):
        raise KbcError(
            f'{purpose} needs the "{extra}" extra, which is not installed',
            hint=f'in a clone of kbc, run: pip install ".[{extra}]"',
        )
