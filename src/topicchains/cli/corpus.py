"""`topicchains corpus`: inspect an input before sampling."""

import shutil

import click

from topicchains.cli._sections import SectionedCommand
from topicchains.cli.inputs import input_options
from topicchains.corpus.options import CorpusOptions


@click.command("corpus", cls=SectionedCommand)
@input_options
@click.option("--top", type=click.IntRange(1), default=12, show_default=True, help="Words to list.")
def command(source: CorpusOptions, top: int) -> None:
    """Show what is read from INPUT and what is dropped.

    INPUT is a directory or zip archive of texts, PDF or docx files; a table (CSV, TSV, xlsx, JSON, Parquet);
    a RIS or Web of Science export; a file of word counts; plays or prose in TEI or HTML; or shakespeare:PLAY.
    `topicchains fit` takes the same flags and samples the same corpus.
    """
    from topicchains.corpus.corpus import build_corpus
    from topicchains.corpus.loading import read_documents
    from topicchains.corpus.preprocessing import preprocess_documents
    from topicchains.corpus.summary import format_corpus_summary

    documents = read_documents(source)
    preprocessed = preprocess_documents(documents, source)
    corpus = build_corpus(documents, preprocessed)
    width = min(max(shutil.get_terminal_size().columns, 40), 110)
    click.echo(format_corpus_summary(corpus, preprocessed.dropped, documents.notes, top, width))
