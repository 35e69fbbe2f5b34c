import { useState } from "preact/hooks";
import { withQuery } from "../address";
import type { BudgetOutlook } from "../api/types";
import { counted, cost, money, number, utcDay } from "../format";
import { Card } from "../parts/Card";
import { Icon } from "../parts/Icon";
import { Link } from "../parts/Link";
import { Message } from "../parts/Text";

const SHOWN_AT_FIRST = 6;

interface Item {
  text: string;
  isUrgent: boolean;
  topic: string;
  to?: string;
}

/** The server words these, so one that matches nothing here is still shown, as urgent. */
function itemOf(message: string): Item {
  const [, kind, name = "", text = message] =
    /^(node|group|workspace|pool|webhook) ([^\s:]+):? (.*)/s.exec(message) ?? [];
  const about = (topic: string, to?: string) => ({ text, isUrgent: true, topic, to });
  if (kind === "node") return about(`Node ${name}`, withQuery("gpus", { search: name }));
  if (kind === "group") return about(`Group ${name}`, withQuery("cost", { group: name }));
  if (kind === "workspace")
    return { ...about(`Workspace ${name}`, "cost"), isUrgent: text.includes("overruns") };
  if (kind === "pool") return about(`Pool ${name}`, withQuery("gpus", { pool: name }));
  if (kind === "webhook") return about(`Webhook ${name}`);
  if (text.startsWith("unreachable: ")) return about("Silent nodes", "gpus?state=unreachable");
  const job = /^the processes of job ([\d.]+)/.exec(text)?.[1];
  if (job) return about(`Job ${job}`, `jobs/${job}`);
  return about(text.includes(" instance") ? "Instance" : "Server");
}

function itemsOf({ messages, budgets, idleGpus }: Props): Item[] {
  const items = messages.map(itemOf);
  for (const { workspace, budget, status, forecast } of budgets) {
    const isTold = messages.some((text) => text.startsWith(`workspace ${workspace} `));
    if (isTold || Number(forecast) <= Number(budget.amount)) continue;
    const text = `is on course for ${money(forecast, budget.currency)} by ${utcDay(status.renewsAt)}, against a budget of ${cost(budget)}`;
    items.push({ text, isUrgent: false, topic: `Workspace ${workspace}`, to: "cost" });
  }
  if (idleGpus > 0) {
    const text = `${counted(idleGpus, "GPU")} ${idleGpus === 1 ? "is" : "are"} held by jobs, and measured as idle`;
    items.push({ text, isUrgent: false, topic: "Idle GPUs", to: "gpus?state=idle" });
  }
  return items.sort((first, second) => Number(second.isUrgent) - Number(first.isUrgent));
}

interface Props {
  messages: string[];
  budgets: BudgetOutlook[];
  idleGpus: number;
}

export function Attention(props: Props) {
  const [showsAll, setShowsAll] = useState(false);
  const items = itemsOf(props);
  if (items.length === 0) {
    return (
      <p class="card all-well">
        <Icon name="check" /> Nothing needs attention.
      </p>
    );
  }
  const more = items.length > SHOWN_AT_FIRST && (
    <button onClick={() => setShowsAll(!showsAll)}>
      {showsAll ? "Show fewer" : `Show all ${number(items.length)}`}
    </button>
  );
  return (
    <Card title="Needs attention" aside={more}>
      <ul class="attention">
        {items.slice(0, showsAll ? undefined : SHOWN_AT_FIRST).map(({ text, isUrgent, topic, to }) => (
          <li key={topic + text} class={isUrgent ? "bad" : "warn"}>
            <b>
              <Icon name={isUrgent ? "warning" : "clock"} />
              {to ? <Link to={to}>{topic}</Link> : topic}
            </b>
            <span>
              <Message text={text} />
            </span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
