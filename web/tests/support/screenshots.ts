// Writes a picture of each page of a busy cluster to build/screenshots: light, dark and on a phone.

import { setTimeout as sleep } from "node:timers/promises";
import { launch } from "./browser";
import { addressesIn, makeBusy } from "./busy";
import { withCluster } from "./cluster";

const LOOKS = {
  light: { colorScheme: "light", viewport: { width: 1440, height: 900 } },
  dark: { colorScheme: "dark", viewport: { width: 1440, height: 900 } },
  phone: { colorScheme: "light", viewport: { width: 390, height: 844 } },
} as const;
/** Curves take time to grow. */
const SAMPLES = 40;

await withCluster(async (cluster) => {
  const busy = await makeBusy(cluster);
  for (let sample = 0; sample < SAMPLES; ++sample) {
    await sleep(500);
    busy.step();
  }
  const browser = await launch();
  for (const [look, options] of Object.entries(LOOKS)) {
    const page = await browser.newPage(options);
    await page.goto(await cluster.admin.weir("dashboard"));
    await page.getByRole("navigation", { name: "Pages" }).waitFor();
    for (const [name, address] of Object.entries(addressesIn(busy))) {
      await page.goto(cluster.url + address);
      await page.getByText("Live ·").waitFor();
      await page.waitForFunction(() => !document.querySelector("[aria-busy]"));
      const path = `../build/screenshots/${name}-${look}.png`;
      await page.screenshot({ path, fullPage: true });
      console.log(path);
      if (name === "gpus" && look === "light")
        await page.screenshot({ path: "../build/screenshots/readme.png" });
    }
    await page.close();
  }
  await browser.close();
});
