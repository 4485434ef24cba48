"""The models that stored verdicts were measured against."""

from rejudge.db.connection.store import Store


def recorded_baselines(store: Store) -> list[str]:
    """Return the models that an active verdict records as its baseline."""
    return store.column(
        """
        SELECT DISTINCT iif(baseline = 'a', model_a, model_b)
        FROM live_verdicts
        JOIN pairs ON pairs.id = pair_id
        WHERE baseline IS NOT NULL
        ORDER BY 1
        """
    )
