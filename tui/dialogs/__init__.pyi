from .ask import AskDialog as AskDialog
from .filter import FilterDialog as FilterDialog
from .guidelines import GuidelinesDialog as GuidelinesDialog
from .help import HelpDialog as HelpDialog
from .import_files import ImportDialog as ImportDialog
from .jobs import JobsDialog as JobsDialog
from .tags import TagDialog as TagDialog
from .text import TextDialog as TextDialog
