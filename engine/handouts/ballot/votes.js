"use strict";

/**
 * The votes on one ballot, kept in the browser's storage.
 *
 * A question is known by its index in `questions`. A vote is never edited: to change it is to undo
 * it and cast another. So a later file can take back what an earlier one has put in the store.
 */
class Ballot {
  constructor({ questions, storageKey, writtenAt }) {
    this.questions = questions;
    this.storageKey = storageKey;
    this.isKept = true;
    this.state = {
      started: false,
      position: 0, // The question in view. One past the last is the closing page.
      votes: [],
      notes: {},
      tags: {}, // By pair, the text of each column, and when any last changed.
      exportedTags: {}, // By pair and column, all that any file has had.
      skipped: [], // Pairs, not questions.
      history: [], // What undo takes back, oldest first.
      latest: Date.parse(writtenAt),
      showsSource: false,
      showsSteps: false,
      theme: null,
      saves: 0,
      fileName: null, // Of the latest save.
    };
  }

  /**
   * Connect to the storage, once the browser has answered a question about it.
   *
   * Until Chromium has registered a page, it gives that page an empty storage that keeps nothing,
   * and raises no error. Any answer, even a refusal, comes after the page is registered.
   */
  async open() {
    await Promise.allSettled([navigator.storage?.persisted?.()]);
    this.load();
    this.keep();
  }

  /** Take in what an earlier visit or another tab has kept. */
  load() {
    try {
      Object.assign(this.state, JSON.parse(localStorage.getItem(this.storageKey)));
    } catch {
      this.isKept = false;
    }
  }

  keep() {
    try {
      localStorage.setItem(this.storageKey, JSON.stringify(this.state));
      this.isKept = true;
    } catch {
      this.isKept = false;
    }
  }

  get question() {
    return this.questions[this.state.position];
  }

  get currentVotes() {
    return this.state.votes.filter((vote) => !vote.undone_at);
  }

  get hasUnsavedChanges() {
    return this.state.votes.some((vote) => !vote.isSaved);
  }

  get canGoForward() {
    if (!this.question) return false;
    const hasVote = Boolean(this.voteOn(this.state.position));
    return hasVote || this.state.skipped.includes(this.question.pair);
  }

  voteOn(index) {
    return this.currentVotes.find((vote) => vote.index === index);
  }

  /** Vote on the question in view, and go to the next open one. */
  vote(winner, seconds) {
    const index = this.state.position;
    const before = this.voteOn(index);
    if (before?.winner !== winner) {
      const replaced = before && { winner: before.winner, seconds: before.seconds };
      this.state.history.push({ kind: "vote", index, replaced });
      this.retract(index);
      this.cast(index, winner, seconds);
    }
    this.advance();
  }

  /** Leave the rest of the pair in view until the end. */
  skip() {
    this.state.history.push({ kind: "skip", index: this.state.position });
    this.state.skipped.push(this.question.pair);
    this.advance();
  }

  /** Take back the last vote or skip, show its question, and return which of the two it was. */
  undo() {
    const { kind, index, replaced } = this.state.history.pop();
    if (kind === "vote") this.retract(index);
    if (replaced) this.cast(index, replaced.winner, replaced.seconds);
    this.state.skipped = this.state.skipped.filter((pair) => pair !== this.questions[index].pair);
    this.state.position = index;
    return kind;
  }

  /** Set the note on the question in view. It goes with the vote, past or future. */
  writeNote(text) {
    const index = this.state.position;
    this.state.notes[index] = text;
    const vote = this.voteOn(index);
    if (vote && vote.note !== this.noteOn(index)) {
      this.retract(index);
      this.cast(index, vote.winner, vote.seconds);
    }
  }

  /** Set one answer's tags in the pair in view. They go with its votes. */
  writeTags(column, text) {
    const { pair } = this.question;
    this.state.tags[pair] = { ...this.state.tags[pair], [column]: text, tagged_at: this.now() };
    for (const vote of this.currentVotes) {
      if (this.questions[vote.index].pair === pair) vote.isSaved = false;
    }
  }

  noteOn(index) {
    return this.state.notes[index]?.trim() || null;
  }

  /** Open the skipped pairs again, and go to the first. */
  resume() {
    this.state.skipped = [];
    this.advance();
  }

  /** Go to the first open question, staying with the pair in view while it has one. */
  advance() {
    const voted = new Set(this.currentVotes.map((vote) => vote.index));
    const open = [...this.questions.keys()].filter(
      (index) => !voted.has(index) && !this.state.skipped.includes(this.questions[index].pair),
    );
    const onThisPair = open.find((index) => this.questions[index].pair === this.question?.pair);
    this.state.position = onThisPair ?? open[0] ?? this.questions.length;
  }

  /** Return the votes as a table, and remember that they may reach the store. */
  export(column) {
    const lines = this.state.votes.map((vote) => {
      const { winner, note, voted_at, undone_at, seconds } = vote;
      const question = this.questions[vote.index];
      const cells = { ...question.cells, ...this.exportTags(question.pair) };
      vote.wasExported = true;
      return JSON.stringify({ ...cells, [column]: winner, note, voted_at, undone_at, seconds });
    });
    return `[\n${lines.join(",\n")}\n]\n`;
  }

  /** Return a pair's cells of tags. One that an earlier file had is marked if it is gone. */
  exportTags(pair) {
    const { tagged_at, ...columns } = this.state.tags[pair] ?? {};
    const exported = (this.state.exportedTags[pair] ??= {});
    const cells = { tagged_at };
    for (const [column, text] of Object.entries(columns)) {
      const typed = text.split(/[,;]/).map((tag) => tag.trim().replace(/\s+/g, " "));
      const tags = typed.filter(Boolean);
      exported[column] = [...new Set([...(exported[column] ?? []), ...tags])];
      cells[column] = exported[column].map((tag) => (tags.includes(tag) ? tag : `${tag} (removed)`));
    }
    return cells;
  }

  /** Name a save's file. A browser would rename a second file of one name, and not say so. */
  markSaved(stem) {
    const time = this.now().slice(11, 19).replaceAll(":", "");
    this.state.saves += 1;
    this.state.fileName = `${stem}-${this.state.saves}-${time}.json`;
    for (const vote of this.state.votes) vote.isSaved = true;
  }

  cast(index, winner, seconds) {
    const note = this.noteOn(index);
    this.state.votes.push({ index, winner, note, seconds, voted_at: this.now(), undone_at: null });
  }

  /** Undo a question's vote. One that never left this page needs no record. */
  retract(index) {
    const vote = this.voteOn(index);
    if (vote?.wasExported) {
      vote.undone_at = this.now();
      vote.isSaved = false;
    } else {
      this.state.votes = this.state.votes.filter((other) => other !== vote);
    }
  }

  /** Return the time, which is after the draw and every earlier vote even if the clock is slow. */
  now() {
    this.state.latest = Math.max(Date.now(), this.state.latest + 1);
    return new Date(this.state.latest).toISOString();
  }
}
