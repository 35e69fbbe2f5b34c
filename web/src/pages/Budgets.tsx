import { useLive } from "../api/live";
import type { BudgetOutlook, List } from "../api/types";
import { cost, money, SECOND, utcDay } from "../format";
import { Badge } from "../parts/Badge";
import { Card, Empty, Loaded } from "../parts/Card";
import { Legend, Meter } from "../parts/Meter";
import { Table } from "../parts/Table";

/** The past week says nothing of a job that has just rented, but its reservation does. */
const expected = ({ status, forecast }: BudgetOutlook) =>
  Math.max(Number(forecast), Number(status.spent) + Number(status.reserved));

function Verdict(outlook: BudgetOutlook) {
  const { budget, status } = outlook;
  if (Number(status.left) === 0)
    return (
      <Badge tone="bad" icon="warning">
        Used up
      </Badge>
    );
  if (expected(outlook) > Number(budget.amount))
    return (
      <Badge tone="warn" icon="clock">
        Running out
      </Badge>
    );
  return (
    <Badge tone="good" icon="check">
      On track
    </Badge>
  );
}

function Course(outlook: BudgetOutlook) {
  const { budget, status } = outlook;
  const spent = Number(status.spent);
  return (
    <div class="thick">
      <Meter
        segments={[
          { value: spent, fill: "inUse" },
          { value: expected(outlook) - spent, fill: "reserved" },
        ]}
        of={Math.max(Number(budget.amount), expected(outlook))}
        mark={Number(budget.amount)}
      />
    </div>
  );
}

function BudgetTable({ items }: List<BudgetOutlook>) {
  if (items.length === 0)
    return (
      <Empty command="weir explain workspace.spec.budget">
        No workspace of yours has a budget. This says how to set one:
      </Empty>
    );
  return (
    <Table
      rows={items}
      keyOf={(each) => each.workspace}
      columns={[
        { title: "Workspace", cell: (each) => <b>{each.workspace}</b> },
        { title: "Outlook", cell: (each) => <Verdict {...each} /> },
        { title: "Against the budget", kind: "wide", width: "26%", cell: (each) => <Course {...each} /> },
        {
          title: "Spent",
          kind: "number",
          cell: ({ budget, status }) => money(status.spent, budget.currency),
        },
        {
          title: "Reserved",
          kind: "number",
          cell: ({ budget, status }) => money(status.reserved, budget.currency),
        },
        {
          title: "Forecast",
          kind: "number",
          cell: ({ budget, forecast }) => money(forecast, budget.currency),
        },
        {
          title: "Budget",
          kind: "number",
          cell: ({ budget, status }) => (
            <>
              {cost(budget)} a {budget.period}
              <small>Renews {utcDay(status.renewsAt)}</small>
            </>
          ),
        },
      ]}
    />
  );
}

export function Budgets() {
  const budgets = useLive<List<BudgetOutlook>>("cost/budgets", 8 * SECOND);
  const legend = !!budgets.data?.items.length && (
    <Legend
      entries={[
        ["inUse", "Spent"],
        ["reserved", "Forecast or reserved"],
        ["limit", "Budget"],
      ]}
    />
  );
  return (
    <Card title="Budgets" aside={legend}>
      <Loaded live={budgets}>{(list) => <BudgetTable {...list} />}</Loaded>
    </Card>
  );
}
