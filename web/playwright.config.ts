import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/support/browser";

// Only a failing test ever waits this long.
const PATIENCE = 60_000;

export default defineConfig({
  testDir: "tests",
  outputDir: "../build/playwright",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 3 * PATIENCE,
  expect: { timeout: PATIENCE },
  use: { launchOptions: launchOptions(), viewport: { width: 1440, height: 900 }, actionTimeout: PATIENCE },
});
