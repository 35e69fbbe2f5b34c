/** As on the command line, a `'` keeps a spreadsheet from taking a cell for a formula. */
function cell(text: string): string {
  const harmless = text.replace(/(^|[;\r\n])([=+\-@])/g, "$1'$2");
  return /[",\r\n]/.test(harmless) ? `"${harmless.replaceAll('"', '""')}"` : harmless;
}

export function downloadCsv(name: string, rows: string[][]): void {
  const text = rows.map((row) => `${row.map(cell).join(",")}\n`).join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
