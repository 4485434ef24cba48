from .handout_files import HANDOUT_FORMATS as HANDOUT_FORMATS
from .handout_files import handout_format as handout_format
from .tables import EXPORT_KINDS as EXPORT_KINDS
