import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { rentedGroup, resource } from "./support/cluster";
import { expect, region, test } from "./support/fixtures";

test.beforeEach(({ cluster }) => cluster.startAgent("n1"));

test("a lease is quoted, requested, extended and released", async ({ page, cluster, signIn }) => {
  await signIn(await cluster.addUser("ada", { default: "editor" }));
  await page.getByRole("link", { name: "Request GPUs" }).click();
  await page.getByLabel("GPUs per node").fill("9");
  await expect(region(page, "Quote")).toContainText("9 GPUs");
  await page.getByLabel("GPUs per node").fill("2");
  await page.getByLabel("Length").fill("90m");
  await expect(region(page, "Wait")).toContainText("Starts now");
  await page.getByRole("button", { name: "Request lease" }).dblclick();

  await expect(page).toHaveURL(/\/jobs\/1$/);
  await expect(page.getByText("weir shell 1")).toBeVisible();
  expect(await cluster.admin.api("jobs")).toMatchObject({
    items: [{ spec: { type: "lease", gpus: { count: 2 }, timeLimit: "1h30m" }, status: { user: "ada" } }],
  });

  await page.getByRole("button", { name: "Extend lease 1" }).click();
  await page.keyboard.press("Enter");
  await expect(region(page, "Summary")).toContainText("2h 30m");
  await page.getByRole("button", { name: "Release lease 1" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Release lease" }).click();
  await expect(region(page, "Summary")).toContainText("Succeeded");
});

test("a template gives what the form leaves blank, and the quote prices renting", async ({
  page,
  cluster,
  signIn,
}) => {
  await cluster.admin.apply(
    rentedGroup({ model: "l4", count: 4 }, "4.70"),
    resource("Pool", "elastic", { nodeGroups: ["rented"] }),
    resource("Template", "four", { gpus: { count: 4 }, timeLimit: "2h" }),
  );
  await signIn(cluster.admin, "/request");
  await page.getByLabel("Template").selectOption("four");
  await page.getByLabel("Pool").selectOption("elastic");
  await expect(region(page, "Pay")).toContainText("$4.70 an hour");
  await expect(region(page, "Pay")).toContainText("At most $9.40");

  await page.getByLabel("Pool").selectOption("default");
  await page.getByLabel("Kind").selectOption("command");
  await page.getByRole("textbox", { name: "Command" }).fill("echo got $CUDA_VISIBLE_DEVICES");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("log")).toHaveText("got 0,1,2,3");
});

test("a log is followed as it grows, and through a restart, until its job is cancelled", async ({
  page,
  cluster,
  signIn,
}) => {
  const script = `printf '\\033[31mfirst\\033[0m\\n10%%\\r100%%\\n'; until [ -e go ]; do sleep 0.05; done; echo second; sleep infinity`;
  const job = await cluster.admin.start({ command: ["sh", "-c", script], directory: cluster.root });
  await signIn(cluster.admin, `/jobs/${job}`);
  await expect(page.getByRole("log")).toHaveText("first\n100%");

  await cluster.killServer();
  await expect(region(page, "Log")).not.toContainText("Following");
  await cluster.startServer();
  writeFileSync(join(cluster.root, "go"), "");
  await expect(page.getByRole("log")).toHaveText("first\n100%\nsecond");

  await page.getByRole("button", { name: `Cancel job ${job}` }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Cancel job" }).click();
  await expect(region(page, "Attempts")).toContainText("Cancelled");
  await expect(region(page, "Log")).toContainText("Complete");
  expect(await cluster.admin.stateOf(job)).toBe("cancelled");
});

test("of a long log only the end is fetched", async ({ page, cluster, signIn }) => {
  const job = await cluster.admin.submit({ command: ["seq", "1000000"] });
  await cluster.admin.weir("wait", job);
  let parts = 0;
  page.on("request", (request) => (parts += Number(request.url().includes("/logs"))));
  await signIn(cluster.admin, `/jobs/${job}`);
  await expect(region(page, "Log")).toContainText("Complete");
  await expect(page.getByRole("log")).toContainText("999999\n1000000");
  await expect(page.getByText(`weir logs ${job}`)).toBeVisible();
  expect(parts).toBe(2);
});

test("the queue is reordered, filtered and cancelled from, by keyboard alone", async ({
  page,
  cluster,
  signIn,
}) => {
  const submit = (displayName: string) =>
    cluster.admin.submit({ displayName, gpus: { count: 8 }, timeLimit: "1h" });
  await cluster.admin.start({ gpus: { count: 8 }, timeLimit: "2h", preemptible: false });
  const [early, late] = [await submit("early"), await submit("late")];
  await signIn(cluster.admin);
  const tabTo = async (role: "link" | "button" | "searchbox", name: string) => {
    const target = page.getByRole(role, { name, exact: true });
    while (!(await target.evaluate((element) => element === document.activeElement)))
      await page.keyboard.press("Tab");
  };
  const rows = region(page, "Waiting").locator("tbody tr");

  await tabTo("link", "Queue");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toBeFocused();
  await expect(rows).toHaveText([/early.*Resources.*in 1h\s5\dm/, /late.*in 2h\s5\dm/]);

  await tabTo("button", `Priority of job ${late}`);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("spinbutton")).toBeFocused();
  await page.keyboard.type("200\n");
  await expect(rows).toHaveText([/^1.*late.*200/, /^2.*early/]);

  await tabTo("searchbox", "Id or name");
  await page.keyboard.type("EAR");
  await expect(rows).toHaveText([/^2.*early/]);
  await expect(page).toHaveURL(/search=EAR$/);

  await tabTo("button", `Cancel job ${early}`);
  await page.keyboard.press("Enter");
  await tabTo("button", "Cancel job");
  await page.keyboard.press("Enter");
  await expect(region(page, "Waiting")).toContainText("No job that matches waits");
  await expect(region(page, "Waiting")).toBeFocused();
  expect(await cluster.admin.stateOf(early)).toBe("cancelled");
});

test("a long queue comes a page at a time", async ({ page, cluster, signIn }) => {
  await cluster.admin.start({ gpus: { count: 8 } });
  const array = await cluster.admin.submit({ gpus: { count: 8 }, array: "1-45" });
  await signIn(cluster.admin, "/queue");
  await page.getByRole("button", { name: "Last" }).click();
  await page.reload();
  await expect(region(page, "Waiting").getByRole("link")).toHaveText(
    [41, 42, 43, 44, 45].map((index) => `${array}.${index} sleep infinity`),
  );
});

test("names and logs stay text", async ({ page, cluster, signIn }) => {
  const markup = `<b id="injected">bold</b>`;
  const job = await cluster.admin.start({
    displayName: markup,
    gpus: { count: 1 },
    command: ["sh", "-c", 'echo "$0"; sleep infinity', markup],
  });
  await cluster.admin.weir("drain", "n1", "--reason", markup);
  await signIn(cluster.admin);
  for (const address of ["/queue", "/gpus", `/jobs/${job}`]) {
    await page.goto(cluster.url + address);
    await expect(page.getByRole("main")).toContainText(markup);
    await expect(page.locator("#injected")).toHaveCount(0);
  }
  await expect(page.getByRole("log")).toHaveText(markup);
  await expect(page.locator("#injected")).toHaveCount(0);
});

test("the quote for one request never stands for another", async ({ page, cluster, signIn }) => {
  await signIn(cluster.admin, "/request");
  await expect(region(page, "Quote")).toContainText("Starts now");
  const asked = page.waitForRequest((request) => request.postData()?.includes('"8"') ?? false);
  await page.route("**/quote", () => undefined);
  await page.getByLabel("GPUs per node").fill("8");
  await asked;
  await expect(region(page, "Quote")).not.toContainText("Starts now");
});

test("a job without a name is found by its command", async ({ page, cluster, signIn }) => {
  await cluster.admin.start({ command: ["sleep", "4321"] });
  await cluster.admin.start({ command: ["sleep", "8765"] });
  await signIn(cluster.admin, "/queue?search=sleep 43");
  await expect(region(page, "Running and reserved")).toContainText("sleep 4321");
  await expect(region(page, "Running and reserved")).not.toContainText("sleep 8765");
});
