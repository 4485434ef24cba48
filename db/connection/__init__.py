"""Opening a store file safely: transactions, migrations and backups. Others use `store.Store`."""
