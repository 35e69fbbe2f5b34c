import { Store } from "./store";

const KEY = "weir.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function apply(): boolean {
  const chosen = localStorage.getItem(KEY);
  const dark = chosen ? chosen === "dark" : systemIsDark.matches;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  return dark;
}

export const isDark = new Store(apply());
systemIsDark.addEventListener("change", () => isDark.set(apply()));

/** Switching to what the system has follows the system from then on. */
export function switchTheme(): void {
  if (isDark.value === systemIsDark.matches) localStorage.setItem(KEY, isDark.value ? "light" : "dark");
  else localStorage.removeItem(KEY);
  isDark.set(apply());
}
