"""pyproject.toml declares exactly what the package imports, and the lock file satisfies it."""

import sys
import tomllib
from importlib.metadata import packages_distributions

import grimp
from docs.pages import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DEPENDENCIES = list(map(Requirement, PROJECT["dependencies"]))
# Run as subprocesses or loaded by Snakemake.
NOT_IMPORTED = {"pip", "snakemake"}


def test_dependencies_are_the_imported_distributions():
    graph = grimp.build_graph("topicchains", include_external_packages=True, cache_dir=None)
    packages = {module.partition(".")[0] for module in graph.modules} - {"topicchains"}
    distributions = packages_distributions()
    imported = {canonicalize_name(distributions[name][0]) for name in packages - sys.stdlib_module_names}
    assert {canonicalize_name(dependency.name) for dependency in DEPENDENCIES} == imported | NOT_IMPORTED


def test_every_dependency_has_a_lower_bound():
    assert [str(dependency) for dependency in DEPENDENCIES if ">=" not in str(dependency.specifier)] == []


def test_lock_file_satisfies_every_requirement():
    pins = list(map(Requirement, (ROOT / "envs" / "requirements.lock").read_text().splitlines()))
    extras = [Requirement(line) for lines in PROJECT["optional-dependencies"].values() for line in lines]
    for requirement in DEPENDENCIES + extras:
        name = canonicalize_name(requirement.name)
        versions = [str(pin.specifier).removeprefix("==") for pin in pins if pin.name == name]
        assert versions and all(map(requirement.specifier.contains, versions)), f"{name}: run `make lock`"
