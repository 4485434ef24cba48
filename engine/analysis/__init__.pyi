from .audit_size import describe_votes_needed as describe_votes_needed
from .drill_down import pairs_behind as pairs_behind
from .leaderboard import sort_by as sort_by
from .win_matrix import WinMatrix as WinMatrix
