// Usage: node build.js OUT.cpp
//
// Bundles src/, and writes it as the C++ that `api/dashboard_files.hpp` declares. Packages come from the
// node_modules of the working directory.

import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, extname, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const TYPES = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};
const NOTICE = `/*! Includes Preact, (c) 2015-present Jason Miller, and uPlot, (c) Leon Sorokin: both under the MIT License. */`;

const source = (name) => fileURLToPath(new URL(`src/${name}`, import.meta.url));

function bundle() {
  const esbuild = createRequire(resolve("package.json"))("esbuild");
  const { outputFiles } = esbuild.buildSync({
    entryPoints: { app: source("main.tsx") },
    // Unlike a search path, an alias goes before any node_modules beside the sources.
    alias: { preact: "preact", uplot: "uplot" },
    banner: { js: NOTICE },
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    outdir: "assets",
    write: false,
  });
  return outputFiles.map((file) => [`assets/${basename(file.path)}`, Buffer.from(file.contents)]);
}

function literalOf(bytes) {
  const escape = (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const lines = bytes.toString("latin1").match(/[^]{1,100}/g);
  return lines.map((line) => `"${line.replace(/[^ -~]|["?\\]/g, escape)}"`).join("\n");
}

function entryOf([name, bytes]) {
  const digest = createHash("sha256").update(bytes).digest("hex").slice(0, 20);
  return `{"${name}", "${TYPES[extname(name)]}", "${digest}", {\n${literalOf(bytes)},\n${bytes.length}}},\n`;
}

const files = [
  ["index.html", readFileSync(source("index.html"))],
  ["assets/icon.svg", readFileSync(source("icon.svg"))],
  ...bundle(),
];
writeFileSync(
  process.argv[2],
  `// Written by web/build.js.
#include "api/dashboard_files.hpp"

std::span<const weir::api::DashboardFile> weir::api::dashboard_files() {
static constexpr DashboardFile kFiles[] = {
${files.map(entryOf).join("")}};
return kFiles;
}
`,
);
