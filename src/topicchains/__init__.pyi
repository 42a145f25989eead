from topicchains.api.authors import Authors as Authors
from topicchains.api.entry import fit as fit
from topicchains.api.fit import Fit as Fit
from topicchains.api.fit import load as load
from topicchains.api.inference import Inference as Inference
from topicchains.api.pooling import pool_fits as pool_fits
from topicchains.api.transformer import TopicTransformer as TopicTransformer
from topicchains.corpus.corpus import Corpus as Corpus
from topicchains.errors import CorruptFileError as CorruptFileError
from topicchains.errors import FormatVersionError as FormatVersionError
from topicchains.errors import InputError as InputError
from topicchains.errors import LockTimeoutError as LockTimeoutError
from topicchains.errors import StorageError as StorageError
from topicchains.models.priors import Gamma as Gamma
from topicchains.models.specs import HDP as HDP
from topicchains.models.specs import LDA as LDA
from topicchains.models.specs import AuthorTopic as AuthorTopic
from topicchains.models.specs import ClusteredHDP as ClusteredHDP
from topicchains.models.specs import DPMixture as DPMixture
from topicchains.models.specs import HDPAuthor as HDPAuthor
from topicchains.models.specs import MultilevelHDP as MultilevelHDP
from topicchains.report.comparison import compare as compare
from topicchains.report.export import export as export
from topicchains.report.export import tidy as tidy
from topicchains.report.html.writer import write_report as write_report

__version__: str
