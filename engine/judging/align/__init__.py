"""`rejudge align`: writes guidelines from the reviewers' overrides, and tests them."""
