import importlib
import sys

import pytest


@pytest.mark.parametrize("library", ["pgmpy", "tigramite", "dowhy"])
def test_a_missing_extra_gives_the_install_command(library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"akci_adapters.{library}", raising=False)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{library}\]"'):
        importlib.import_module(f"akci_adapters.{library}")
