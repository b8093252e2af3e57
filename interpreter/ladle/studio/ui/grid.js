// The data grid. It asks the server for each block of rows, and for each header's summary, as they come into view.
import * as AgGrid from "nicegui-aggrid";

const SUMMARY_DELAY_MS = 150; // Summaries scan whole columns, so they wait until edits pause.
const CHARACTER_WIDTH = 7.6;
const MIN_COLUMN_WIDTH = 120;
const MAX_COLUMN_WIDTH = 320;

const theme = AgGrid.themeQuartz.withParams({
  accentColor: "#2f62a8",
  borderColor: "#e4e7eb",
  columnBorder: { color: "#f0f2f5" },
  fontFamily: "inherit",
  fontSize: 13,
  foregroundColor: "#1f2933",
  headerBackgroundColor: "#fff",
  cellHorizontalPadding: 10,
  wrapperBorder: false,
  wrapperBorderRadius: 0,
});

function createDiv(className, ...children) {
  const element = Object.assign(document.createElement("div"), { className });
  element.append(...children); // A string becomes a text node.
  return element;
}

class ColumnHeader {
  init({ getGrid, index }) {
    this.element = createDiv("column-header");
    this.element.onclick = () => getGrid().openMenu(index, this.element);
    this.refresh({ getGrid, index });
  }
  refresh({ getGrid, index }) {
    const grid = getGrid();
    const { name, type, change } = grid.content.columns[index];
    const [tag, histogram, detail] = ["column-change", "histogram", "column-detail"].map((name) => createDiv(name));
    const markChange = (label) => {
      tag.textContent = label;
      this.element.classList.toggle("changed", Boolean(label));
    };
    markChange(change);
    this.element.title = name;
    this.element.replaceChildren(createDiv("column-name", name), createDiv("column-type", type, tag), histogram, detail);
    grid.requestSummary(index, histogram, (summary) => {
      const maximum = Math.max(...summary.bins);
      for (const count of summary.bins) {
        histogram.appendChild(createDiv("")).style.height = count ? `${Math.max(8, (100 * count) / maximum)}%` : "0";
      }
      detail.append(summary.missing ? `${summary.missing.toLocaleString("en-US")} missing` : summary.description);
      detail.classList.toggle("has-missing", summary.missing > 0);
      this.element.title = `${name}: ${summary.description}`;
      markChange(change || (summary.isChanged ? "changed" : ""));
    });
    return true;
  }
  getGui() {
    return this.element;
  }
}

export default {
  template: "<div></div>",
  emits: ["rows", "summary", "menu", "cell", "explain"],
  methods: {
    createGrid(blockRowCount) {
      const options = {
        theme,
        loadThemeGoogleFonts: false,
        rowModelType: "infinite",
        cacheBlockSize: blockRowCount,
        maxBlocksInCache: 50,
        rowHeight: 28,
        headerHeight: 88,
        animateRows: false,
        suppressColumnMoveAnimation: true,
        suppressMovableColumns: true,
        enableCellTextSelection: true,
        ensureDomOrder: true,
        defaultColDef: { sortable: false, cellDataType: false },
        tabToNextCell: () => false, // Tab leaves the grid; the arrow keys move in it.
        tabToNextHeader: () => false,
        onCellFocused: ({ rowIndex, column }) => this.emitCell("cell", rowIndex, column),
        onCellDoubleClicked: ({ rowIndex, column }) => this.emitCell("explain", rowIndex, column),
        onCellKeyDown: ({ event, rowIndex, column }) => event.key === "Enter" && this.emitCell("explain", rowIndex, column),
      };
      return AgGrid.createGrid(this.$el, options, { modules: [AgGrid.AllCommunityModule] });
    },
    setContent(content) {
      const isSameDataset = content.dataset === this.content?.dataset;
      this.content = content;
      this.rowRequests = new Map();
      this.summaries = new Map();
      this.api ??= this.createGrid(content.blockRowCount);
      const firstRow = this.api.getFirstDisplayedRowIndex();
      const getRows = (request) => {
        if (request.startRow === 0) return request.successCallback(content.firstRows, content.rowCount);
        this.rowRequests.set(request.startRow, request);
        this.$emit("rows", { id: content.id, start: request.startRow });
      };
      const columnDefs = [this.defineRowNumberColumn(), ...content.columns.map(this.defineColumn)];
      this.api.updateGridOptions({ columnDefs, datasource: { getRows } });
      if (firstRow > 0 && (!isSameDataset || firstRow >= content.rowCount)) this.api.ensureIndexVisible(0);
      const changedColumn = columnDefs.find((_, index) => content.columns[index - 1]?.change);
      if (changedColumn || !isSameDataset) this.api.ensureColumnVisible(changedColumn?.colId ?? "column-0");
      this.$el.dataset.contentId = content.id;
    },
    defineRowNumberColumn() {
      return {
        colId: "row",
        headerName: "",
        pinned: "left",
        resizable: false,
        suppressNavigable: true,
        width: 28 + CHARACTER_WIDTH * Math.max(2, this.content.rowCount.toLocaleString("en-US").length),
        cellClass: "row-number",
        valueGetter: ({ node }) => (node.rowIndex + 1).toLocaleString("en-US"),
      };
    },
    defineColumn({ name, isNumber, change }, index) {
      const length = Math.max(name.length + 3, ...this.content.firstRows.map((row) => row[index]?.length ?? 0));
      return {
        colId: `column-${index}`,
        headerName: name,
        headerComponent: ColumnHeader,
        headerComponentParams: { getGrid: () => this, index },
        width: Math.min(MAX_COLUMN_WIDTH, Math.max(MIN_COLUMN_WIDTH, 26 + CHARACTER_WIDTH * length)),
        valueGetter: ({ data }) => data?.[index],
        valueFormatter: ({ value }) => (value === null ? this.content.missingLabel : (value ?? "")),
        cellClassRules: { number: () => isNumber, changed: () => Boolean(change), missing: ({ value }) => value === null },
        suppressHeaderKeyboardEvent: ({ event }) => {
          if (event.key === "Enter" && event.type === "keydown") this.openMenu(index, event.target);
          return event.key === "Enter";
        },
      };
    },
    setRows(id, start, rows) {
      const request = id === this.content.id && this.rowRequests.get(start);
      if (request) rows ? request.successCallback(rows, this.content.rowCount) : request.failCallback();
    },
    requestSummary(index, element, showSummary) {
      const { content, summaries } = this;
      setTimeout(() => {
        if (content !== this.content || !element.isConnected) return;
        if (!summaries.has(index)) {
          summaries.set(index, Promise.withResolvers());
          this.$emit("summary", { id: content.id, index });
        }
        summaries.get(index).promise.then(showSummary);
      }, SUMMARY_DELAY_MS);
    },
    setSummary(id, index, summary) {
      if (id === this.content.id) this.summaries.get(index).resolve(summary);
    },
    openMenu(index, header) {
      const { left, bottom } = header.getBoundingClientRect();
      this.$emit("menu", { id: this.content.id, index, left, top: bottom });
    },
    emitCell(eventName, rowIndex, column) {
      const index = column?.getColDef?.().headerComponentParams?.index;
      if (index !== undefined && rowIndex !== null) this.$emit(eventName, { id: this.content.id, index, row: rowIndex + 1 });
    },
  },
};
