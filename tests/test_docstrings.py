"""The example in each public docstring runs, and prints what it says."""

import doctest
import inspect

import pytest
from support import need

import detect
import render
import toolkit

PUBLIC = [(package, name) for package in (toolkit, render, detect) for name in package.__all__]
NEED_TORCH = ("fit", "train", "Pipeline")


@pytest.mark.parametrize(("package", "name"), PUBLIC, ids=[f"{package.__name__}.{name}" for package, name in PUBLIC])
def test_the_example_runs(tmp_path, monkeypatch, package, name):
    need(*["train"] * (name in NEED_TORCH))
    monkeypatch.chdir(tmp_path)
    public, runner = getattr(package, name), doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(public, name, globs=dict(vars(inspect.getmodule(public)))):
        runner.run(example)
    assert not runner.failures
    assert runner.tries or inspect.isclass(public), "a public call needs an example"
