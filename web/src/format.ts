// The API's values, read and put into words for people.

import type { Cost, Gpus } from "./api/types";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const GIB = 2 ** 30;

const TIME_UNITS: Record<string, number> = { d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 };

export function millisecondsIn(text: string): number {
  let total = 0;
  for (const [, count, unit = ""] of text.matchAll(/(\d+)(ms|[dhms])/g)) {
    total += Number(count) * (TIME_UNITS[unit] ?? 0);
  }
  return total;
}

export function bytesIn(size: string): number {
  const [, count, prefix, binary] = /^(\d+)([KMGTP])?(i)?/.exec(size) ?? [];
  return Number(count) * (binary ? 1024 : 1000) ** (prefix ? "KMGTP".indexOf(prefix) + 1 : 0);
}

/** In at most two units, rounded down. */
export function duration(milliseconds: number): string {
  const length = Math.max(milliseconds, 0);
  const both = (large: number, largeName: string, small: number, smallName: string) => {
    const rest = Math.floor((length % large) / small);
    return `${Math.floor(length / large)}${largeName}${rest ? `\u00a0${rest}${smallName}` : ""}`;
  };
  if (length >= DAY) return both(DAY, "d", HOUR, "h");
  if (length >= HOUR) return both(HOUR, "h", MINUTE, "m");
  return length >= MINUTE ? `${Math.floor(length / MINUTE)}m` : `${Math.floor(length / SECOND)}s`;
}

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
export const number = (value: number) => numbers.format(value);

export const counted = (count: number, noun: string) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

const moneyFormats = new Map<string, Intl.NumberFormat>();

/** To the cent, but what is not nothing never shows as nothing. */
export function money(amount: string | number, currency: string): string {
  const format = moneyFormats.get(currency) ?? new Intl.NumberFormat("en", { style: "currency", currency });
  moneyFormats.set(currency, format);
  const value = Number(amount);
  return value > 0 && value < 0.005 ? `<${format.format(0.01)}` : format.format(value);
}

export const cost = ({ amount, currency }: Cost) => money(amount, currency);

const moments = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
});
const days = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

/** In the browser's time zone. */
export const moment = (time: string | number) => moments.format(new Date(time));
export const utcDay = (time: string) => days.format(new Date(time));

/** "nonZeroExit" becomes "Non zero exit". */
export function words(name: string): string {
  const spaced = name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function gpus({ model, count = 0, share }: Gpus): string {
  if (share) return `A share of one ${model ?? "GPU"}`;
  if (count === 0) return "No GPU";
  return model ? `${number(count)} × ${model}` : counted(count, "GPU");
}
