import { expect, test } from "./support/fixtures";

test("a link signs one browser in, once, until it signs out", async ({ page, browser, cluster }) => {
  await page.goto(`${cluster.url}/queue`);
  await expect(page.getByText("weir dashboard", { exact: true })).toBeVisible();

  const link = await cluster.admin.weir("dashboard");
  await page.goto(link);
  await expect(page.getByText("Nothing needs attention")).toBeVisible();
  await expect(page).toHaveURL(`${cluster.url}/`);
  expect(await page.context().cookies()).toMatchObject([
    { httpOnly: true, sameSite: "Strict", path: "/weir/v1" },
  ]);

  const other = await browser.newPage();
  await other.goto(link);
  await expect(other.getByRole("alert")).toContainText("has been used");
  await other.close();

  await page.reload();
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByRole("heading", { name: "Sign in to Weir" })).toBeVisible();
  expect(await page.context().cookies()).toEqual([]);
});

test("revoking the key signs its browser out", async ({ page, cluster, signIn }) => {
  const ada = await cluster.addUser("ada", { default: "editor" });
  await signIn(ada);
  await cluster.admin.weir("key", "revoke", ada.key);
  await expect(page.getByRole("alert")).toContainText("Your session has ended");
});

test("a viewer sees jobs and nodes, and no action", async ({ page, cluster, signIn }) => {
  await cluster.startAgent("n1");
  const job = await cluster.admin.start({ gpus: { count: 8 }, displayName: "first" });
  await cluster.admin.submit({ gpus: { count: 8 }, displayName: "second" });
  await signIn(await cluster.addUser("vera", { default: "viewer" }));
  const actions = page
    .getByRole("main")
    .getByRole("button", { name: /Cancel|Priority|Release|Extend|Drain|Resume|Rent|Request|Submit/ });

  await expect(page.getByRole("link", { name: "Request GPUs" })).toHaveCount(0);
  const sights = {
    "/queue": ["first", "second"],
    [`/jobs/${job}`]: ["first"],
    "/gpus": ["n1"],
    "/request": ["Only an editor"],
  };
  for (const [address, texts] of Object.entries(sights)) {
    await page.goto(cluster.url + address);
    for (const text of texts) await expect(page.getByText(text)).toBeVisible();
    await expect(actions).toHaveCount(0);
  }

  await cluster.addUser("vera", { default: "editor" });
  await page.goto(`${cluster.url}/queue`);
  await expect(actions).toHaveCount(4);
});

test("a mistyped address is a page that leads back", async ({ page, cluster, signIn }) => {
  await signIn(cluster.admin);
  expect((await page.goto(`${cluster.url}/queues/all`))?.status()).toBe(404);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("No such page");
  await page.getByRole("link", { name: "Go to the overview" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Overview");
});
