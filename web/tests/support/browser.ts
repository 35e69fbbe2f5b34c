import { chromium, type LaunchOptions } from "@playwright/test";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export type { Browser, Page } from "@playwright/test";

/** For the Chromium on PATH, or the one that WEIR_CHROMIUM names. It can reach nothing but loopback. */
export function launchOptions(): LaunchOptions {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.WEIR_CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error("install chromium, or name one in WEIR_CHROMIUM");
  return {
    executablePath,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  };
}

export const launch = () => chromium.launch(launchOptions());
