from .agreement import AgreementScreen as AgreementScreen
from .base import MainScreen as MainScreen
from .leaderboard import LeaderboardScreen as LeaderboardScreen
from .pairs import PairsScreen as PairsScreen
from .tags import TagsScreen as TagsScreen
