from .request import ExportRequest as ExportRequest
from .study import export_study as export_study
from .tables import EXPORT_FORMATS as EXPORT_FORMATS
from .tables import EXPORT_KINDS as EXPORT_KINDS
from .tables import ExportReport as ExportReport
from .tables import export as export
