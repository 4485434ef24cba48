
// Shows the `Ballot` of votes.js, and turns keys and clicks into actions on it.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const ballot = new Ballot(data);
const state = ballot.state;
const templates = document.querySelectorAll("template");
const { noun, column } = document.body.dataset;
const Noun = noun[0].toUpperCase() + noun.slice(1);
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const SCROLL_STEP = 80;
const MESSAGE_MILLISECONDS = 2500;
const KEYS = {
  s: "skip", u: "undo", n: "note", m: "source",
  ArrowLeft: "back", ArrowRight: "forward", i: "guidelines", "?": "guidelines", T: "theme",
  Enter: "start", Escape: "start",
};
const SCROLL_KEYS = { j: SCROLL_STEP, k: -SCROLL_STEP, g: -1e9, G: 1e9 };

let showsWelcome = true;
let shownPair = null;
let shownPosition = null;
let secondsShown = 0;
let watchedSince = null;
let readingPosition = 0;
let messageTimer = null;

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const isVoting = () => !showsWelcome && Boolean(ballot.question);
const isDark = () => (state.theme ? state.theme === "dark" : prefersDark.matches);

/** What each button and key does. An action that does not apply now has a false `when`. */
const ACTIONS = {
  vote: { when: isVoting, run: vote },
  skip: { when: isVoting, run: () => ballot.skip() },
  note: { when: isVoting, run: openNote },
  source: { when: isVoting, run: () => (state.showsSource = !state.showsSource) },
  undo: {
    when: () => !showsWelcome && state.history.length > 0,
    run: () => say(`Your last ${ballot.undo()} is undone`),
  },
  back: { when: () => !showsWelcome && state.position > 0, run: () => (state.position -= 1) },
  forward: { when: () => isVoting() && ballot.canGoForward, run: () => (state.position += 1) },
  resume: { when: () => true, run: () => ballot.resume() },
  save: { when: () => state.votes.length > 0, run: save },
  theme: { when: () => true, run: () => (state.theme = isDark() ? "light" : "dark") },
  guidelines: { when: () => state.started, run: () => (showsWelcome = !showsWelcome) },
  start: { when: () => showsWelcome && templates.length > 0, run: start },
};

/** Change the ballot, keep it and show it. */
function update(change) {
  change();
  ballot.keep();
  show();
}

function act(name, button) {
  if (!ACTIONS[name].when()) return;
  say("");
  update(() => ACTIONS[name].run(button));
}

function start() {
  state.started = true;
  showsWelcome = false;
}

function vote(button) {
  const { winner, label } = button.dataset;
  const { pair } = ballot.question;
  updateStopwatch();
  ballot.vote(winner, Math.round(secondsShown * 100) / 100);
  say(`${Noun} ${pair + 1}: you chose ${label}`);
}

function openNote() {
  byId("note").hidden = false;
  byId("note").focus();
}

function save() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([ballot.export(column)], { type: "application/json" }));
  ballot.markSaved(data.fileStem);
  link.download = state.fileName;
  link.click();
  say(`Saved ${plural(ballot.currentVotes.length, "vote")} as ${state.fileName}`);
}

function say(text) {
  byId("message").textContent = text;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (byId("message").textContent = ""), MESSAGE_MILLISECONDS);
}

/** Count the time for which the question has been in view, but not while the tab is hidden. */
function updateStopwatch() {
  const now = performance.now();
  if (watchedSince !== null) secondsShown += (now - watchedSince) / 1000;
  watchedSince = isVoting() && !document.hidden ? now : null;
}

function show() {
  const pair = isVoting() ? ballot.question.pair : null;
  const wasReading = !byId("pair").hidden;
  if (wasReading) readingPosition = scrollY;
  document.documentElement.classList.toggle("dark", isDark());
  byId("welcome").hidden = !showsWelcome;
  byId("pair").hidden = !isVoting();
  byId("voting").hidden = !isVoting();
  byId("end").hidden = showsWelcome || isVoting();
  byId("controls").hidden = showsWelcome;
  byId("no-storage").hidden = ballot.isKept;
  for (const button of document.querySelectorAll("[data-action]")) {
    button.disabled = !ACTIONS[button.dataset.action].when();
    if (button.matches(".on-pair")) button.hidden = !isVoting();
  }
  showProgress(pair);

  updateStopwatch();
  if (state.position !== shownPosition) {
    secondsShown = 0;
    byId("note").hidden = !ballot.noteOn(state.position) && !state.tags[ballot.question?.pair];
    byId("as-text").open = false;
    shownPosition = state.position;
  }
  // Behind the guidelines, the pair stays as it was left.
  if (pair !== shownPair && !showsWelcome) showPair(pair);

  if (showsWelcome) showWelcome();
  else if (isVoting()) showQuestion();
  else showEnd();
  fitTables();
  if (wasReading !== isVoting()) scrollTo(0, isVoting() ? readingPosition : 0);
}

/** Show a table that is too wide row by row, with each cell under its heading. */
function fitTables() {
  for (const table of document.querySelectorAll("table")) {
    table.classList.remove("stacked");
    if (table.scrollWidth <= table.clientWidth) continue;
    table.classList.add("stacked");
    for (const cell of table.querySelectorAll("td")) {
      cell.dataset.heading = table.rows[0].cells[cell.cellIndex].textContent;
    }
  }
}

function showProgress(pair) {
  const voted = ballot.currentVotes.length;
  const total = ballot.questions.length;
  byId("progress").value = voted / Math.max(total, 1);
  byId("position").textContent =
    pair === null ? `${voted} of ${total} voted` : `${Noun} ${pair + 1} of ${templates.length}`;
}

function showWelcome() {
  if (templates.length === 0) return;
  byId("start").hidden = false;
  byId("start").textContent = state.started ? "Continue" : "Start";
}

function showPair(pair) {
  shownPair = pair;
  byId("pair").replaceChildren(pair === null ? "" : templates[pair].content.cloneNode(true));
  for (const image of document.querySelectorAll("img")) image.src = data.images[image.dataset.image];
  if (state.showsSteps) setStepsOpen(true);
  readingPosition = 0;
  scrollTo(0, 0);
}

function setStepsOpen(isOpen) {
  for (const steps of document.querySelectorAll(".steps")) steps.open = isOpen;
}

function showQuestion() {
  const { question } = ballot;
  const siblings = ballot.questions.filter((other) => other.pair === question.pair);
  const count = `Question ${siblings.indexOf(question) + 1} of ${siblings.length}: `;
  byId("question").textContent = (siblings.length > 1 ? count : "") + question.text;

  for (const choices of document.querySelectorAll(".choices")) {
    choices.hidden = choices.dataset.scale !== question.scale;
  }
  const winner = ballot.voteOn(state.position)?.winner;
  for (const button of document.querySelectorAll("[data-winner]")) {
    button.setAttribute("aria-pressed", button.dataset.winner === winner);
  }
  for (const answer of document.querySelectorAll(".answer")) {
    answer.classList.toggle("winner", answer.dataset.side === winner);
  }
  byId("pair").classList.toggle("shows-source", state.showsSource);
  byId("source").setAttribute("aria-pressed", state.showsSource);

  const note = state.notes[state.position] ?? "";
  if (byId("note").value !== note) byId("note").value = note;
  for (const field of byId("tags").children) {
    const tags = state.tags[ballot.question.pair]?.[field.name] ?? "";
    if (field.value !== tags) field.value = tags;
  }
}

function showEnd() {
  const voted = ballot.currentVotes.length;
  const left = ballot.questions.length - voted;
  const isSaved = state.votes.length > 0 && !ballot.hasUnsavedChanges;
  let title = left ? `${plural(voted, "vote")} cast, ${left} skipped` : `That was the last ${noun}`;
  let text = "Save your votes, and send the file to whoever gave you this ballot.";
  if (isSaved) {
    title = "Thank you. Now send the file back";
    text = `Look for ${state.fileName} in your downloads, and send it to whoever gave you this `;
    text += "ballot. If you change a vote, save again and send the new file.";
  }
  byId("end-title").textContent = title;
  byId("end-text").textContent = text;
  byId("save").textContent = isSaved ? "Save again" : "Save my votes";
  byId("resume").hidden = left === 0;
  byId("as-text").hidden = state.votes.length === 0;

  const looseNotes = Object.keys(state.notes)
    .map(Number)
    .filter((index) => ballot.noteOn(index) && !ballot.voteOn(index))
    .map((index) => `${Noun} ${ballot.questions[index].pair + 1}: ${ballot.noteOn(index)}`);
  const warning = "Notes and tags are saved only with a vote. Copy these notes into your reply:";
  byId("loose-notes").hidden = looseNotes.length === 0;
  byId("loose-notes").textContent = [warning, ...looseNotes].join("\n");
}

/** Return the button in view that a key votes with, if any. As in the app, 3 is a tie too. */
function choiceOf(key) {
  const buttons = [...document.querySelectorAll(".choices:not([hidden]) button")];
  const wanted = key === "3" && column === "winner" ? "t" : key;
  return buttons.find((button) => button.dataset.key === wanted);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("textarea, input")) {
    if (event.key === "Escape" || (event.key === "Enter" && !event.shiftKey)) {
      event.preventDefault();
      event.target.blur();
    }
  } else if (event.key === "Enter" && event.target.matches("button, summary")) {
    if (event.repeat) event.preventDefault();
  } else if (event.key in SCROLL_KEYS) {
    scrollBy(0, SCROLL_KEYS[event.key]);
  } else if (event.key in KEYS || choiceOf(event.key)) {
    event.preventDefault();
    // A key that is held down would vote on pairs that nobody has read.
    if (!event.repeat) act(KEYS[event.key] ?? "vote", choiceOf(event.key));
  }
}

function onClick(event) {
  const summary = event.target.closest(".steps > summary");
  if (summary) {
    event.preventDefault();
    update(() => (state.showsSteps = !summary.parentElement.open));
    setStepsOpen(state.showsSteps);
  }
  const button = event.target.closest("[data-action]");
  if (!button) return;
  // With the focus left on a button, the space bar would press it again instead of scrolling.
  if (event.detail > 0) button.blur();
  const isSecondClick = event.detail > 1 && !button.matches("#back, #forward");
  if (!isSecondClick) act(button.dataset.action, button);
}

function listen() {
  document.addEventListener("keydown", onKey);
  document.addEventListener("click", onClick);
  document.addEventListener("visibilitychange", updateStopwatch);
  document.addEventListener("toggle", fitTables, true);
  addEventListener("resize", fitTables);
  prefersDark.addEventListener("change", show);
  byId("note").addEventListener("input", () => {
    update(() => ballot.writeNote(byId("note").value));
  });
  byId("tags").addEventListener("input", ({ target }) => {
    update(() => ballot.writeTags(target.name, target.value));
  });
  byId("votes-text").addEventListener("focus", () => byId("votes-text").select());
  byId("as-text").firstElementChild.addEventListener("click", () => {
    update(() => (byId("votes-text").value = ballot.export(column)));
  });
  addEventListener("storage", () => {
    ballot.load();
    show();
  });
  addEventListener("beforeunload", (event) => {
    if (!ballot.isKept && ballot.hasUnsavedChanges) event.preventDefault();
  });
}

ballot.open().then(() => {
  showsWelcome = !state.started;
  listen();
  show();
});
