import { expect, region, test } from "./support/fixtures";
import { StandIn } from "./support/standIn";

test("tiles tell busy, idle, free and faulty GPUs apart in words, and a job has curves", async ({
  page,
  cluster,
  signIn,
}) => {
  const node = await StandIn.join(cluster, { name: "n1", faults: { 7: "it is on fire" } });
  const job = await cluster.admin.start({ gpus: { count: 2 }, timeLimit: "3h" });
  node.sample((_command, gpu) => (gpu === 0 ? [90, 40] : [2, 1]));
  await signIn(cluster.admin);
  await expect(region(page, "Needs attention").getByRole("listitem")).toHaveText([
    /n1.*it is on fire/,
    /1 GPU is held.*idle/,
  ]);
  await page.getByRole("link", { name: "Idle GPUs" }).click();

  const tile = (index: number) => page.getByRole("listitem", { name: `GPU ${index}` });
  await expect(tile(0)).toHaveText(/Busy.*admin.*2h\s5\dm left.*90%.*40Gi/);
  await expect(tile(1)).toHaveText(/Held, idle.*2%/);
  await expect(tile(2)).toContainText("Free");
  await expect(tile(7)).toHaveText(/Faulty.*it is on fire/);

  node.sample(() => [54, 40]);
  await page.goto(`${cluster.url}/jobs/${job}`);
  await expect(page.getByRole("img", { name: "Load: mean 50%, peak 90%" })).toBeVisible();
});

test("a node is drained and resumed", async ({ page, cluster, signIn }) => {
  await cluster.startAgent("n1");
  await signIn(cluster.admin, "/gpus");
  await page.getByRole("button", { name: "Drain n1" }).click();
  await page.getByLabel("Reason").fill("new fans");
  await page.keyboard.press("Enter");
  await expect(region(page, "n1")).toContainText(/Draining.*simulated.*new fans/);
  await expect(page.getByRole("button", { name: "Unavailable 8" })).toBeVisible();
  await page.getByRole("button", { name: "Resume n1" }).click();
  await expect(page.getByRole("button", { name: "Free 8" })).toBeVisible();
});

test("a dead node keeps none of its healthy looks", async ({ page, cluster, signIn }) => {
  const node = await StandIn.join(cluster, { name: "n1" });
  const job = await cluster.admin.start({ gpus: { count: 1 } });
  node.sample(() => [90, 40]);
  await signIn(cluster.admin, "/gpus");
  await expect(region(page, "n1")).toContainText("90%");

  node.fallSilent();
  await expect(page.getByRole("button", { name: "Unreachable 8" })).toBeVisible();
  await expect(region(page, "n1")).not.toContainText(/90%|Ready|Busy|Free/);
  await page.goto(`${cluster.url}/jobs/${job}`);
  await expect(page.getByText("Node n1 is unreachable")).toBeVisible();
  await page.goto(`${cluster.url}/queue`);
  await expect(region(page, "Running and reserved")).toContainText("Node unreachable");
  await page.goto(cluster.url);
  await expect(region(page, "Needs attention")).toContainText("Unreachable: n1");
});

test("a server that is gone or frozen is shown as such, with the age of the data", async ({
  page,
  cluster,
  signIn,
}) => {
  await signIn(cluster.admin);
  const [live, allWell] = [page.getByText("Live ·"), page.getByText("Nothing needs attention")];
  await expect(allWell).toBeVisible();

  await cluster.killServer();
  await expect(page.getByText(/Not live.*What you see is \d+s old/)).toBeVisible();
  await expect(live).toBeHidden();
  await expect(allWell).toBeHidden();

  await cluster.startServer();
  await expect(live).toBeVisible();
  cluster.freezeServer();
  await expect(page.getByRole("alert")).toContainText("Not live");
});
