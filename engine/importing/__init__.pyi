from .notes import unfinished_notes as unfinished_notes
from .report import reading_lines as reading_lines
from .report import remark_lines as remark_lines
from .report import summary_lines as summary_lines
