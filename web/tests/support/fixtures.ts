import { test as base, expect, type Page } from "@playwright/test";
import { type Cluster, type User, withCluster } from "./cluster";

export { expect };

interface Fixtures {
  /** A server without nodes. */
  cluster: Cluster;
  /** Through a link, and then on to `address`. */
  signIn: (user: User, address?: string) => Promise<void>;
}

export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

export const test = base.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  cluster: ({}, use) => withCluster(use),

  /** Every test also checks that no script fails, breaks the policy, or asks anyone but the server. */
  page: async ({ page, cluster }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (/Content Security Policy|Trusted/.test(message.text())) faults.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== cluster.url) faults.push(request.url());
    });
    await use(page);
    expect(faults).toEqual([]);
  },

  signIn: ({ page, cluster }, use) =>
    use(async (user, address) => {
      await page.goto(await user.weir("dashboard"));
      await expect(page.getByRole("heading", { level: 1 })).toHaveText("Overview");
      if (address) await page.goto(cluster.url + address);
    }),
});
