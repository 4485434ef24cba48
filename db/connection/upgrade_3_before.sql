-- From the second format to the third: what must change before schema_3.sql can run. The old views are gone by now.

ALTER TABLE pairs RENAME TO items;
ALTER TABLE live_batches RENAME TO active_batches;
ALTER TABLE indexed_pairs RENAME TO indexed_items;
ALTER TABLE pair_words RENAME TO item_words;
ALTER TABLE indexed_items RENAME pair_id TO item_id;
ALTER TABLE claims RENAME pair_id TO item_id;
ALTER TABLE verdicts RENAME preference TO value;
ALTER TABLE verdicts RENAME pair_id TO item_id;
ALTER TABLE verdicts RENAME listed_pair_id TO listed_item_id;
ALTER TABLE undecided RENAME pair_id TO item_id;
ALTER TABLE undecided RENAME listed_pair_id TO listed_item_id;
ALTER TABLE marks RENAME pair_id TO item_id;

-- These are made again.
CREATE TEMP TABLE old_items AS SELECT * FROM items;
DROP TABLE items;
CREATE TEMP TABLE old_votes AS SELECT * FROM votes;
DROP TABLE votes;
CREATE TEMP TABLE old_draws AS SELECT * FROM draws;
DROP TABLE draws;
DROP TABLE all_matchups;
