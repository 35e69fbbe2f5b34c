// Usage: node run.js SCRIPT.ts [ARGUMENT...]   runs TypeScript, which Node.js 18 cannot by itself.

import { buildSync } from "esbuild";
import { fileURLToPath } from "node:url";

const [script] = process.argv.splice(2, 1);
const bundle = new URL("node_modules/.cache/script.mjs", import.meta.url);
buildSync({
  entryPoints: [script],
  outfile: fileURLToPath(bundle),
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
});
await import(bundle.href);
