// The recipe editor. The server supplies tokens, annotations and completions; this file only displays them.
// Each message has a stamp, "revision.editCount", so that an answer about an older text is ignored.
import * as CM from "nicegui-codemirror";

const ERROR_DELAY_MS = 600; // A sentence is invalid while it is typed, so its error waits for a pause.
const ERROR_BOX_HEIGHT = 130; // This much stays visible below the cursor.
const WORD_END = /[\p{L}\p{N}_["/]$/u;

function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children); // A string becomes a text node.
  return element;
}

class ElementWidget extends CM.WidgetType {
  constructor(content, render) {
    super();
    this.key = JSON.stringify(content);
    this.toDOM = () => render(content);
  }
  eq(other) {
    return other.key === this.key;
  }
}

// Returns a state field of decorations that follow edits, and the effect that replaces them.
function defineDecorationLayer() {
  const effect = CM.StateEffect.define();
  const field = CM.StateField.define({
    create: () => CM.Decoration.none,
    update: (decorations, transaction) =>
      transaction.effects.findLast((candidate) => candidate.is(effect))?.value ?? decorations.map(transaction.changes),
    provide: (self) => CM.EditorView.decorations.from(self),
  });
  return { field, replaceWith: (ranges) => effect.of(CM.Decoration.set(ranges, true)) };
}

const tokenLayer = defineDecorationLayer();
const stepLayer = defineDecorationLayer();
const errorLayer = defineDecorationLayer();

function markSpan(doc, lineNumber, start, end, className) {
  const line = doc.line(lineNumber);
  const to = Math.min(line.from + end, line.to);
  const from = Math.max(line.from, Math.min(line.from + start, to - 1));
  return from < to ? [CM.Decoration.mark({ class: className }).range(from, to)] : [];
}

function attachWidget(doc, lineNumber, content, render, block) {
  const widget = new ElementWidget(content, render);
  return CM.Decoration.widget({ widget, block, side: 1 }).range(doc.line(lineNumber).to);
}

// Returns `text` as text nodes, with each part between backticks as code.
function formatMessage(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? createElement("code", "", part) : part));
}

function renderNotes({ reading, notes }) {
  const readingLines = reading ? [createElement("div", "step-reading", `Read as: ${reading}`)] : [];
  return createElement("div", "step-notes", ...readingLines, ...notes.map((note) => createElement("div", "", note)));
}

function renderFailure(failure, applyFix) {
  const createButton = (text, fix) =>
    Object.assign(createElement("button", "fix-button", text), { onclick: () => applyFix(fix) });
  const lines = failure.errors.flatMap(({ cause, hints, choices }) => [
    createElement("div", "error-cause", ...formatMessage(cause)),
    ...hints.map(({ text, fix }) =>
      createElement("div", "", ...formatMessage(text), ...(fix ? ["  ", createButton("Fix", fix)] : [])),
    ),
    createElement("div", "", ...choices.map(({ text, fix }) => createButton(text, fix))),
  ]);
  const box = createElement("div", failure.isQuestion ? "error-box question" : "error-box", ...lines);
  box.role = "alert";
  return createElement("div", "error-frame", box);
}

// Returns the smallest single change from one text to another, which keeps the cursor and the scroll position.
function findChange(oldText, newText) {
  const maxLength = Math.min(oldText.length, newText.length);
  let start = 0;
  let tailLength = 0;
  while (start < maxLength && oldText[start] === newText[start]) start++;
  while (start + tailLength < maxLength && oldText.at(-1 - tailLength) === newText.at(-1 - tailLength)) tailLength++;
  return { from: start, to: oldText.length - tailLength, insert: newText.slice(start, newText.length - tailLength) };
}

export default {
  template: "<div></div>",
  props: { initialText: String },
  emits: ["state", "complete", "fix", "run", "save", "files"],
  mounted() {
    this.revision = this.editCount = this.completionId = this.lastEditTime = 0;
    const offlineNotice = document.getElementById("popup"); // NiceGUI shows it while there is no connection.
    offlineNotice.firstElementChild.textContent = "The studio is not responding, so editing is off.";
    offlineNotice.lastElementChild.textContent = "If it has stopped, start it again and open its new address.";
    this.view = new CM.EditorView({
      parent: this.$el,
      doc: this.initialText,
      selection: { anchor: this.initialText.trimEnd().length },
      scrollTo: CM.EditorView.scrollIntoView(this.initialText.trimEnd().length),
      extensions: [
        CM.Prec.highest(CM.keymap.of(this.createKeyBindings())),
        CM.basicSetup,
        CM.EditorState.changeFilter.of(() => this.isReceivingText || offlineNotice.ariaHidden === "true"),
        CM.EditorView.lineWrapping,
        CM.EditorView.scrollMargins.of(() => ({ bottom: ERROR_BOX_HEIGHT })),
        CM.placeholder("Load the file sales.csv"),
        CM.EditorView.contentAttributes.of({ "aria-label": "Recipe" }),
        CM.EditorView.domEventHandlers({ drop: (event) => event.dataTransfer.files.length > 0 }),
        CM.EditorState.languageData.of(() => [{ autocomplete: this.complete, commentTokens: { line: "#" } }]),
        CM.EditorView.updateListener.of(this.handleUpdate),
        [tokenLayer.field, stepLayer.field, errorLayer.field],
      ],
    });
    this.view.focus();
    this.emitState(false);
    window.addEventListener("keydown", this.handleShortcut, true);
    window.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
    window.addEventListener("drop", (event) => {
      if (event.dataTransfer.files.length === 0) return;
      event.preventDefault();
      this.uploadFiles([...event.dataTransfer.files]);
    });
  },
  methods: {
    getStamp() {
      return `${this.revision}.${this.editCount}`;
    },
    emitState(isEdit) {
      const { state, viewport } = this.view;
      const [line, firstLine, lastLine] = [state.selection.main.head, viewport.from, viewport.to].map(
        (offset) => state.doc.lineAt(offset).number,
      );
      const position = JSON.stringify([this.getStamp(), line, firstLine, lastLine]);
      if (position === this.lastPosition) return;
      this.lastPosition = position;
      const text = isEdit ? state.doc.toString().toWellFormed() : null;
      this.$emit("state", { revision: this.revision, stamp: this.getStamp(), text, line, firstLine, lastLine });
    },
    handleUpdate(update) {
      const isEdit = update.docChanged && !this.isReceivingText;
      if (update.docChanged) this.hasChosenOption = false;
      if (isEdit) {
        this.editCount++;
        this.lastEditTime = performance.now();
      }
      if (update.docChanged || update.selectionSet || update.viewportChanged) this.emitState(isEdit);
    },
    handleShortcut(event) {
      const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
      const name = { enter: "run", s: "save" }[key];
      const historyCommand = { z: event.shiftKey ? CM.redo : CM.undo, y: CM.redo }[key];
      if (event.altKey && event.key === "Enter") this.$el.querySelector(".fix-button")?.focus();
      else if (name) this.$emit(name);
      else if (historyCommand && !event.target.closest(".cm-editor, .q-dialog")) historyCommand(this.view);
      else return;
      event.preventDefault();
      event.stopPropagation();
    },
    // Tab accepts a completion. Enter does so only after an arrow key, and otherwise starts the next sentence.
    createKeyBindings() {
      const findOption = () => this.$el.querySelector(".cm-tooltip-autocomplete li[aria-selected]");
      const chooseOption = () => void (this.hasChosenOption = Boolean(findOption()));
      // NiceGUI's build does not export `acceptCompletion`, so the option is clicked.
      const acceptOption = () => {
        const option = findOption();
        option?.dispatchEvent(new MouseEvent("mousedown", { bubbles: true }));
        return Boolean(option);
      };
      return [
        { key: "ArrowDown", run: chooseOption },
        { key: "ArrowUp", run: chooseOption },
        { key: "Tab", run: acceptOption },
        { key: "Enter", run: (view) => (this.hasChosenOption && acceptOption()) || CM.insertNewlineAndIndent(view) },
      ];
    },
    complete(context) {
      const text = context.state.sliceDoc(0, context.pos);
      if (!context.explicit && !WORD_END.test(text)) return null;
      this.resolveCompletions?.(null);
      this.completionOffset = context.pos; // CodeMirror maps the answer through any later edit.
      this.$emit("complete", { id: ++this.completionId, text: text.toWellFormed() });
      return new Promise((resolve) => (this.resolveCompletions = resolve));
    },
    // Each option replaces its `length` code units before the cursor.
    showCompletions(id, suggestions) {
      if (id !== this.completionId) return;
      const options = suggestions.map(({ text, description, length }) => ({
        label: text,
        detail: description,
        apply: (view) => {
          const to = view.state.selection.main.head;
          const changes = { from: to - length, to, insert: text };
          view.dispatch({ changes, selection: { anchor: changes.from + text.length }, userEvent: "input.complete" });
        },
      }));
      const from = this.completionOffset - (suggestions[0]?.length ?? 0);
      this.resolveCompletions({ from, options, filter: false });
    },
    setText(text, revision, cursorLine) {
      const changes = findChange(this.view.state.doc.toString(), text);
      const selection = cursorLine ? { anchor: text.split("\n", cursorLine).join("\n").length } : undefined;
      this.revision = revision;
      this.isReceivingText = true;
      this.view.dispatch({ changes, selection, scrollIntoView: Boolean(cursorLine), effects: errorLayer.replaceWith([]) });
      this.isReceivingText = false;
      this.emitState(false);
      if (cursorLine) this.view.focus();
    },
    moveCursor(lineNumber) {
      this.view.dispatch({ selection: { anchor: this.view.state.doc.line(lineNumber).to }, scrollIntoView: true });
    },
    setTokens(stamp, tokens) {
      if (stamp !== this.getStamp()) return;
      const { doc } = this.view.state;
      const marks = tokens.flatMap(([line, start, end, style]) => markSpan(doc, line, start, end, `token-${style}`));
      this.view.dispatch({ effects: tokenLayer.replaceWith(marks) });
    },
    setAnnotations(stamp, annotations) {
      if (stamp !== this.getStamp()) return;
      const { steps, failure } = annotations;
      const { doc } = this.view.state;
      const stepRanges = [];
      for (const { firstLine, lastLine, count, reading, notes } of steps) {
        const attributes = { "data-count": count };
        if (count) stepRanges.push(CM.Decoration.line({ attributes }).range(doc.line(firstLine).from));
        if (reading || notes.length) stepRanges.push(attachWidget(doc, lastLine, { reading, notes }, renderNotes, true));
      }
      const delay = this.lastEditTime + ERROR_DELAY_MS - performance.now();
      const errorRanges = failure && delay <= 0 ? this.decorateFailure(failure) : [];
      const effects = [stepLayer.replaceWith(stepRanges), errorLayer.replaceWith(errorRanges)];
      this.view.dispatch({ effects, scrollIntoView: !this.hasAnnotations }); // The first notes push the cursor down.
      this.hasAnnotations = true;
      clearTimeout(this.errorTimer);
      if (failure && delay > 0) this.errorTimer = setTimeout(() => this.setAnnotations(stamp, annotations), delay);
    },
    decorateFailure(failure) {
      const { doc } = this.view.state;
      const stamp = this.getStamp();
      const render = () => renderFailure(failure, (sentences) => this.$emit("fix", { stamp, sentences }));
      const spanClass = failure.isQuestion ? "error-span question" : "error-span";
      const pendingFrom = doc.line(failure.lastLine).to + 1;
      return [
        ...failure.errors.flatMap(({ line, start, end }) => markSpan(doc, line, start, end, spanClass)),
        attachWidget(doc, failure.lastLine, [stamp, failure], render, true),
        ...(pendingFrom < doc.length ? [CM.Decoration.mark({ class: "pending" }).range(pendingFrom, doc.length)] : []),
      ];
    },
    async uploadFiles(files) {
      const results = [];
      for (const file of files) {
        const request = fetch(`upload?name=${encodeURIComponent(file.name)}`, { method: "PUT", body: file });
        const failure = { error: `${file.name} could not be read. Drop files, not directories.` };
        results.push(await request.then((response) => response.json()).catch(() => failure));
      }
      this.$emit("files", { results });
    },
    chooseFiles() {
      const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
      input.onchange = () => this.uploadFiles([...input.files]);
      input.click();
    },
  },
};
