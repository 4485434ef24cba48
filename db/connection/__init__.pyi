from .locks import is_any_lock_held as is_any_lock_held
from .locks import try_lock as try_lock
