from . import datasets as datasets
from ._data.dataset import Dataset as Dataset
from ._data.read import read as read
from ._data.wide import from_wide as from_wide
from ._interfaces.errors import CogfitError as CogfitError
from ._interfaces.errors import DataError as DataError
from ._interfaces.errors import ModelError as ModelError
from ._interfaces.errors import PluginError as PluginError
