from ._errors import CogrelError as CogrelError
from ._evaluate import evaluate as evaluate
from .analysis.comparative import compare as compare
from .analysis.stats import stats as stats
from .models.contract import Preprocessing as Preprocessing
from .models.contract import TaskInfo as TaskInfo
from .probes.api import probe as probe
from .probes.audit.api import audit as audit
from .reports.api import report as report
from .results.store import load_responses as load_responses
from .results.store import load_results as load_results
from .stimuli.api import generate as generate
from .stimuli.api import preview as preview
from .stimuli.api import trials as trials
from .stimuli.registry import register_relation as register_relation
from .stimuli.registry import register_shape as register_shape
from .stimuli.trial import SceneObject as SceneObject
from .stimuli.trial import Trial as Trial
from .studies.names import describe as describe
from .studies.networks import create_model as create_model
from .studies.networks import load_model as load_model
from .studies.pretraining import pretrain as pretrain
from .studies.validation import validate as validate

__version__: str
