from .audit_size import describe_votes_needed as describe_votes_needed
from .grade_sample import check_threshold as check_threshold
from .grade_sample import read_grade_sample as read_grade_sample
from .head_to_head import check_margin as check_margin
