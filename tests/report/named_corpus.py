"""Fits of a prepared, named corpus, as a study makes them."""

from click.testing import CliRunner

from topicchains.cli import main
from topicchains.store.corpus_file import save_corpus


def fit_named_corpus(corpus, corpus_name, model, path, **options):
    prepared = path.with_name(f"corpus-{path.name}")
    save_corpus(corpus, prepared, name=corpus_name)
    settings = {"model": model.name, **vars(model), "cores": 1, "out": path, **options}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items() if value is not None]
    result = CliRunner().invoke(main, ["fit", str(prepared), *flags, "--no-summary"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return path
