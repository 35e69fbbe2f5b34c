import { setQuery, useAddress, withQuery } from "../address";
import { useLive } from "../api/live";
import type { CostLine, CostReport, CostTotal, DayCost, List } from "../api/types";
import { serverNow } from "../clock";
import { downloadCsv } from "../csv";
import { cost, DAY, money, number, SECOND, utcDay, words } from "../format";
import { Card, Empty, Loaded, Stat } from "../parts/Card";
import { Choice } from "../parts/Fields";
import { StackedBars } from "../parts/StackedBars";
import { Table } from "../parts/Table";
import { Budgets } from "./Budgets";
import { NodeGroups } from "./NodeGroups";
import { accountOf, byName, csvOf, EXPENSES, seriesByExpense, seriesByName, spentOn, sum } from "./spending";

const EVERY = 8 * SECOND;

/** The last twelve, as the API and as people name them. */
function recentMonths(): [string, string][] {
  const now = new Date(serverNow());
  return Array.from({ length: 12 }, (_, back) => {
    const first = new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back));
    return [
      first.toISOString().slice(0, 7),
      first.toLocaleDateString("en", { month: "long", year: "numeric", timeZone: "UTC" }),
    ];
  });
}

function daysOf(month: string): string[] {
  const first = Date.parse(`${month}-01T00:00:00Z`);
  const days = Array.from({ length: first ? 31 : 0 }, (_, day) => new Date(first + day * DAY).toISOString());
  return days.filter((day) => day.startsWith(month)).map(utcDay);
}

function Figures({ report, account }: { report: CostReport; account: CostTotal }) {
  const isOurs = (each: CostTotal) => accountOf(each) === accountOf(account);
  const lines = report.items.filter(isOurs);
  const forecast = report.forecast.find(isOurs);
  const say = (expense: string) => money(spentOn(lines, expense), account.currency);
  const share = (expense: string) => `${Math.round((100 * spentOn(lines, expense)) / (sum(lines) || 1))}%`;
  return (
    <div class="stats">
      <Stat label={account.basis === "cash" ? "Spent" : "At internal rates"} value={cost(account)}>
        {forecast ? `Forecast: ${cost(forecast)}` : "In the whole month"}
      </Stat>
      <Stat label="Work" value={say("work")}>
        {share("work")}, charged to jobs
      </Stat>
      <Stat label="Boot" value={say("boot")}>
        {share("boot")}, before nodes were ready
      </Stat>
      <Stat label="Idle" value={say("idle")}>
        {share("idle")}, held by no job
      </Stat>
    </div>
  );
}

function Breakdown({ days, title, currency }: { days: DayCost[]; title: string; currency: string }) {
  const hoursOf = (lines: CostLine[]) =>
    Math.round(lines.reduce((total, line) => total + line.gpuSeconds, 0) / 360) / 10;
  return (
    <Table
      rows={byName(days)}
      keyOf={(row) => row.name}
      columns={[
        { title, cell: (row) => row.name },
        { title: "GPU-hours", kind: "number", cell: (row) => number(hoursOf(row.lines)) },
        ...EXPENSES.map((expense) => ({
          title: words(expense),
          kind: "number" as const,
          cell: (row: { lines: CostLine[] }) => money(spentOn(row.lines, expense), currency),
        })),
        { title: "Total", kind: "number", cell: (row) => <b>{money(sum(row.lines), currency)}</b> },
      ]}
    />
  );
}

function OverTime(props: { days: DayCost[]; month: string; split: string; account: CostTotal }) {
  const { month, split, account } = props;
  const days = props.days.map((day) => ({
    ...day,
    items: day.items.filter((line) => accountOf(line) === accountOf(account)),
  }));
  return (
    <>
      <StackedBars
        labels={daysOf(month)}
        series={split === "expense" ? seriesByExpense(days) : seriesByName(days)}
        say={(value) => money(value, account.currency)}
      />
      <Breakdown
        days={days}
        title={split === "nodegroup" ? "Node group" : "Workspace"}
        currency={account.currency}
      />
    </>
  );
}

export function CostPage() {
  const { query } = useAddress();
  const months = recentMonths();
  const month = query.get("month") ?? months[0]?.[0] ?? "";
  const split = query.get("by") ?? "workspace";
  const by = split === "nodegroup" ? split : "workspace";
  const report = useLive<CostReport>(withQuery("cost", { month }), EVERY);
  const days = useLive<List<DayCost>>(withQuery("cost/days", { month, by }), EVERY);
  const accounts = report.data?.totals ?? [];
  const account = accounts.find((each) => accountOf(each) === query.get("account")) ?? accounts[0];
  const exportCsv = () => downloadCsv(`weir-cost-${month}-by-${by}.csv`, csvOf(days.data?.items ?? [], by));
  return (
    <>
      <div class="filters">
        <Choice
          label="Month"
          value={month}
          options={months}
          onChange={(chosen) => setQuery({ month: chosen })}
        />
        <Choice
          label="Split by"
          value={split}
          options={[
            ["workspace", "Workspace"],
            ["nodegroup", "Node group"],
            ["expense", "Work, boot and idle"],
          ]}
          onChange={(chosen) => setQuery({ by: chosen })}
        />
        {account && accounts.length > 1 && (
          <Choice
            label="Money"
            value={accountOf(account)}
            options={accounts.map((each) => [
              accountOf(each),
              `${each.basis === "cash" ? "Cash" : "Internal rates"}, ${each.currency}`,
            ])}
            onChange={(chosen) => setQuery({ account: chosen })}
          />
        )}
        {account && days.data && (
          <button class="aside" disabled={days.isOutdated} onClick={exportCsv}>
            Export CSV
          </button>
        )}
      </div>
      {report.data && account && <Figures report={report.data} account={account} />}
      <Card
        title="Day by day"
        aside={account && `UTC days, without ${report.data?.excludes.join(", ") ?? ""}`}
      >
        <Loaded live={report}>
          {() =>
            account ? (
              <Loaded live={days}>
                {({ items }) => <OverTime days={items} month={month} split={split} account={account} />}
              </Loaded>
            ) : (
              <Empty command="weir get offers">
                Nothing has had a price in this month. This lists what could be rented:
              </Empty>
            )
          }
        </Loaded>
      </Card>
      <Budgets />
      {/* Only once what lies above has its height can a link scroll to a group. */}
      {(days.data ?? days.error) && (report.data ?? report.error) && <NodeGroups />}
    </>
  );
}
