// A figure is {title, chart, table, width?}. It is shown at its container's width, and downloaded as SVG, PNG or CSV.

const DOWNLOAD_WIDTH = 720;
const PNG_SCALE = 3;
const SPREADSHEET_FORMULA = /^(?![+-]\d+(\.\d+)?$)(\s*[=+\-@]|[\t\r])/; // as in the exported CSV files
const INVALID_XML_CHARACTERS = /[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

function formatCsv(table) {
  const formatCell = (cell) =>
    typeof cell === "string" ? `"${SPREADSHEET_FORMULA.test(cell) ? "'" : ""}${cell.replaceAll('"', '""')}"` : cell ?? "";
  return table.map((row) => `${row.map(formatCell).join(",")}\r\n`).join("");
}

function serializeFigure({ title, chart, width = DOWNLOAD_WIDTH }) {
  const { height, nodes } = chart(width - 32);
  const root = svg("svg", { width, height: height + 52, viewBox: `0 0 ${width} ${height + 52}`, "font-family": "Helvetica, Arial, sans-serif" },
    svg("title", {}, title),
    svg("rect", { width: "100%", height: "100%", fill: "#fff" }),
    createMark("text", "label", { x: 16, y: 24, "font-weight": "bold" }, truncateLabel(title, width - 32)),
    svg("g", { transform: "translate(16 40)" }, nodes));
  for (const link of root.querySelectorAll("a")) link.removeAttribute("href");
  return new XMLSerializer().serializeToString(root).replace(INVALID_XML_CHARACTERS, "\ufffd");
}

async function rasterizeFigure(figure) {
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(serializeFigure(figure))}` });
  await image.decode();
  const canvas = html("canvas", { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

const FIGURE_ENCODERS = {
  SVG: (figure) => new Blob([serializeFigure(figure)], { type: "image/svg+xml" }),
  PNG: rasterizeFigure,
  CSV: (figure) => new Blob([formatCsv(figure.table)], { type: "text/csv" }),
};

function createDownloadButtons(figure) {
  const stem = figure.title.toLowerCase().match(/[\p{L}\p{N}]+/gu).join("-").slice(0, 80);
  const createButton = ([format, encode]) => {
    const onclick = async () => {
      const href = URL.createObjectURL(await encode(figure));
      html("a", { href, download: `${stem}.${format.toLowerCase()}` }).click();
      URL.revokeObjectURL(href);
    };
    return html("button", { type: "button", "aria-label": `Download as ${format}: ${figure.title}`, onclick }, format);
  };
  return html("span", { class: "downloads" }, "Download", Object.entries(FIGURE_ENCODERS).map(createButton));
}

/** Return `figure`'s chart, which is redrawn when its container's width changes. */
function createChartElement({ title, chart }) {
  const container = html("div");
  let drawnWidth = 0;
  new ResizeObserver(() => {
    const width = container.clientWidth;
    if (!width || width === drawnWidth) return;
    drawnWidth = width;
    const { height, nodes } = chart(width);
    container.replaceChildren(svg("svg", { width: "100%", height, role: "group", "aria-label": title }, nodes));
  }).observe(container);
  container.style.height = `${chart(DOWNLOAD_WIDTH).height}px`; // no shown chart's height depends on its width
  return container;
}

const createFigure = (figure, heading, ...controls) =>
  html("figure", {}, createHeading(heading, controls, createDownloadButtons(figure)), createChartElement(figure));
