import { readFileSync } from "node:fs";
import type { CostReport } from "../src/api/types";
import { addressesIn, makeBusy } from "./support/busy";
import { rentedGroup, resource } from "./support/cluster";
import { expect, region, test } from "./support/fixtures";

test("each empty page says what to type", async ({ page, cluster, signIn }) => {
  await signIn(cluster.admin);
  const commands = {
    "/": "weir join-command",
    "/gpus": "weir join-command",
    "/queue": "weir submit",
    "/workspaces": "weir submit",
    "/cost": "weir get offers",
    "/jobs/7": "weir get jobs",
  };
  for (const [address, command] of Object.entries(commands)) {
    await page.goto(cluster.url + address);
    await expect(page.getByRole("code").filter({ hasText: command }).first()).toBeVisible();
  }
});

test("a busy cluster shows its queue, shares and groups, and fits a phone", async ({
  page,
  cluster,
  signIn,
}) => {
  const busy = await makeBusy(cluster);
  await signIn(cluster.admin, "/queue");
  const rowOf = (name: string, text: string) => region(page, name).getByRole("row").filter({ hasText: text });
  await expect(rowOf("Waiting", "diffusion-xl")).toContainText("$24.00/h");
  await expect(rowOf("Running and reserved", "diffusion-xl")).toContainText("Reserved, starts in");

  await page.getByRole("link", { name: "Workspaces" }).click();
  await expect(rowOf("robotics", "training").getByRole("cell")).toHaveText(["training", "4", "8", "4", ""]);
  await expect(rowOf("language", "9 to 32 GPUs").getByRole("cell")).toHaveText([
    /./,
    "1",
    /s/,
    /s/,
    "1",
    /./,
  ]);

  await page.getByRole("link", { name: "Cost" }).click();
  await expect(region(page, "lab")).toContainText("1 of the 2 nodes that it expects are connected");
  await expect(rowOf("on-demand", "h100-x4")).toContainText("$13.20");
  await expect(rowOf("Budgets", "language")).toContainText("$9,000.00 a month");

  await page.setViewportSize({ width: 360, height: 740 });
  for (const address of Object.values(addressesIn(busy))) {
    await page.goto(cluster.url + address);
    await expect(page.getByText("Live ·")).toBeVisible();
    await expect(page.locator("[aria-busy]")).toHaveCount(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), address).toBe(360);
  }
});

test("paying is one click from waiting, and the CSV adds up to the ledger", async ({
  page,
  cluster,
  signIn,
}) => {
  await cluster.admin.apply(
    rentedGroup({ model: "h100", count: 8 }, "3600", { scaleDownAfter: "100ms" }),
    resource("Pool", "default", { nodeGroups: ["default", "rented"], burstAfter: "1d" }),
  );
  await cluster.startAgent("n1");
  await cluster.admin.start({ gpus: { count: 8 }, timeLimit: "1h" });
  const job = await cluster.admin.submit({ gpus: { count: 8 }, command: ["sleep", "0.1"] });
  const rentNow = page.getByRole("button", { name: `Rent now for job ${job}` });
  await signIn(cluster.admin, `/jobs/${job}`);
  await expect(rentNow).toBeVisible();
  await page.goto(`${cluster.url}/queue`);
  await rentNow.click();
  await page.getByRole("dialog").getByRole("button", { name: "Rent now" }).click();
  await cluster.admin.weir("wait", job);
  await expect.poll(() => cluster.admin.api("status")).toMatchObject({ nodes: 1 });

  await page.goto(`${cluster.url}/cost?by=nodegroup`);
  await expect(region(page, "Day by day").getByRole("cell", { name: "rented" })).toBeVisible();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Export CSV" }).click(),
  ]);
  const [header, ...rows] = readFileSync(await download.path(), "utf8")
    .trim()
    .split("\n")
    .map((line) => line.split(","));
  expect(header).toEqual(["day", "nodegroup", "expense", "basis", "amount", "currency", "gpu_seconds"]);
  expect(new Set(rows.map((row) => row[2]))).toEqual(new Set(["work", "boot", "idle"]));
  const month = rows[0]?.[0]?.slice(0, 7) ?? "";
  const { totals } = await cluster.admin.api<CostReport>(`cost?month=${month}`);
  expect(rows.reduce((sum, row) => sum + Number(row[4]), 0)).toBeCloseTo(Number(totals[0]?.amount), 6);
});

test("the theme follows the system until it is switched", async ({ page, cluster, signIn }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await signIn(cluster.admin);
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await page.getByRole("button", { name: "Switch to light" }).click();
  await page.reload();
  await expect(page.getByRole("button", { name: "Switch to dark" })).toBeVisible();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "light");
});
