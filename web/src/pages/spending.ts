// Sums over the days of a month, for the eye. The exact amounts are in the CSV.

import type { CostLine, CostTotal, DayCost } from "../api/types";
import { words } from "../format";
import type { Series } from "../parts/StackedBars";

const MOST_SERIES = 6;
export const EXPENSES = ["work", "boot", "idle"] as const;

/** Cash and internal rates, and different currencies, are never added together. */
export const accountOf = ({ basis, currency }: CostTotal) => `${basis}-${currency}`;

/** Only overhead can be of no workspace. */
export const nameOf = (line: CostLine) => line.name || "(no workspace)";

export const sum = (lines: CostLine[]) => lines.reduce((total, line) => total + Number(line.amount), 0);

export const spentOn = (lines: CostLine[], expense: string) =>
  sum(lines.filter((line) => line.expense === expense));

/** The dearest first. */
export function byName(days: DayCost[]): { name: string; lines: CostLine[] }[] {
  const named = new Map<string, CostLine[]>();
  for (const line of days.flatMap((day) => day.items))
    named.set(nameOf(line), [...(named.get(nameOf(line)) ?? []), line]);
  return [...named]
    .map(([name, lines]) => ({ name, lines }))
    .sort((first, second) => sum(second.lines) - sum(first.lines));
}

export function seriesByExpense(days: DayCost[]): Series[] {
  return EXPENSES.map((expense, index) => ({
    label: words(expense),
    fill: `series-${index}`,
    values: days.map((day) => spentOn(day.items, expense)),
  }));
}

export function seriesByName(days: DayCost[]): Series[] {
  const names = byName(days).map((each) => each.name);
  const sets =
    names.length > MOST_SERIES
      ? [...names.slice(0, MOST_SERIES - 1).map((name) => [name]), names.slice(MOST_SERIES - 1)]
      : names.map((name) => [name]);
  return sets.map((set, index) => ({
    label: set.length > 1 ? `${set.length} others` : set.join(),
    fill: `series-${index}`,
    values: days.map((day) => sum(day.items.filter((line) => set.includes(nameOf(line))))),
  }));
}

export function csvOf(days: DayCost[], by: string): string[][] {
  return [
    ["day", by, "expense", "basis", "amount", "currency", "gpu_seconds"],
    ...days.flatMap(({ day, items }) =>
      items.map((line) => [
        day.slice(0, 10),
        line.name,
        line.expense,
        line.basis,
        line.amount,
        line.currency,
        String(line.gpuSeconds),
      ]),
    ),
  ];
}
