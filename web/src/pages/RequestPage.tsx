import { useMemo, useState } from "preact/hooks";
import { go, useAddress } from "../address";
import { asApiError, call, jobPath } from "../api/client";
import { type Live, useLive } from "../api/live";
import { useRights } from "../api/session";
import type { Job, List, Pool, Quote, Template, Workspace } from "../api/types";
import { SECOND } from "../format";
import { Card, Empty, Loaded, Problem } from "../parts/Card";
import { Choice, TextField, useSettled } from "../parts/Fields";
import { WaitOrPay } from "../parts/WaitOrPay";
import { BLANK_FORM, DEFAULT_COUNT, DEFAULT_LEASE, type Form, jobOf } from "./request";

const SLOWLY = 8 * SECOND;
/** What an address may fill in. A link from someone else must not choose what runs, or hide what it costs. */
const LINKABLE = ["template", "workspace", "pool", "count", "model", "timeLimit"];

const randomKey = () => `dashboard-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;

/** The names of all, or of those that a workspace lists, if it lists any. */
const allowed = (all: (Pool | Template)[], listed?: string[]) =>
  all.map((each) => each.metadata.name).filter((name) => !listed?.length || listed.includes(name));

function RequestForm({ workspaces, first }: { workspaces: Workspace[]; first: Workspace }) {
  const { query } = useAddress();
  const [form, setForm] = useState<Form>({
    ...BLANK_FORM,
    workspace: first.metadata.name,
    ...Object.fromEntries([...query].filter(([name]) => LINKABLE.includes(name))),
  });
  const [refusal, setRefusal] = useState("");
  const [isBusy, setBusy] = useState(false);
  const pools = useLive<List<Pool>>("pools", SLOWLY).data?.items ?? [];
  const templates = useLive<List<Template>>("templates", SLOWLY).data?.items ?? [];
  const { spec: workspace } = workspaces.find((each) => each.metadata.name === form.workspace) ?? first;
  const templateName = form.template || workspace.defaultTemplate;
  const template = templates.find((each) => each.metadata.name === templateName);
  const given = template?.spec;
  const isLease = form.type === "lease";

  const job = jobOf(form, Boolean(templateName));
  const settled = useSettled(job);
  const answer = useLive<Quote>("quote", SLOWLY, settled);
  // The price of another request must never stand above the button.
  const quote: Live<Quote> = settled !== job || answer.isOutdated ? {} : answer;
  // A second click, or a retry after a lost reply, then makes no second job.
  const submission = useMemo(() => jobOf(form, Boolean(templateName), randomKey()), [form, templateName]);
  const submit = (event: Event) => {
    event.preventDefault();
    const element = event.currentTarget as HTMLElement;
    setBusy(true);
    call<Job>("jobs", { method: "POST", body: submission }).then(
      (made) => element.isConnected && go(jobPath(made.metadata.name)),
      (error: unknown) => {
        setRefusal(asApiError(error).message);
        setBusy(false);
      },
    );
  };
  const bind = (name: keyof Form) => ({
    value: form[name],
    onChange: (value: string) => {
      setForm((last) => ({ ...last, [name]: value }));
      setRefusal("");
    },
  });
  const text = (name: keyof Form, otherwise?: string | number) => ({
    ...bind(name),
    placeholder: otherwise === undefined ? undefined : String(otherwise),
    "aria-invalid": quote.error?.field.endsWith(`.${name}`),
  });

  return (
    <form class="request" onSubmit={submit}>
      <Card title="What you need" aside={template?.metadata.description}>
        <div class="fields">
          <Choice
            label="Kind"
            options={[
              ["lease", "Lease"],
              ["command", "Command"],
            ]}
            {...bind("type")}
          />
          <Choice
            label="Template"
            options={[
              ["", workspace.defaultTemplate ? `Default: ${workspace.defaultTemplate}` : "None"],
              ...allowed(templates, workspace.templates),
            ]}
            {...bind("template")}
          />
          {!isLease && (
            <TextField
              label="Command"
              hint="sh runs it, in your account's home."
              wide
              required
              {...text("command", "python train.py")}
            />
          )}
          <TextField
            label="GPUs per node"
            hint="0.25 is a share of one."
            inputMode="decimal"
            {...text("count", given ? (given.gpus?.count ?? 0) : DEFAULT_COUNT)}
          />
          <TextField
            label="GPU model"
            hint="Such as h100, hopper or amd."
            {...text("model", given?.gpus?.model ?? "Any")}
          />
          <TextField
            label={isLease ? "Length" : "Time limit"}
            hint="Such as 30m, 4h or 2d."
            {...text("timeLimit", given?.timeLimit ?? (isLease && !given ? DEFAULT_LEASE : "The pool's"))}
          />
          <TextField label="Name" {...text("displayName")} />
          <Choice
            label="Workspace"
            options={workspaces.map((each) => each.metadata.name)}
            {...bind("workspace")}
          />
          <Choice
            label="Pool"
            options={[
              ["", given?.pool ? `Default: ${given.pool}` : "Default"],
              ...allowed(pools, workspace.pools),
            ]}
            {...bind("pool")}
          />
        </div>
        <details>
          <summary>Nodes, priority, image and renting</summary>
          <div class="fields">
            <TextField
              label="Nodes"
              hint="All or nothing."
              inputMode="numeric"
              {...text("nodes", given?.nodes ?? 1)}
            />
            <TextField
              label="Priority"
              hint="From 1 to 300. Larger goes first."
              inputMode="numeric"
              {...text("priority", given?.priority ?? "The pool's")}
            />
            <TextField
              label="Rent after waiting"
              hint="A time, 0 or never."
              {...text("burstAfter", "The pool's")}
            />
            <TextField
              label="Most to pay"
              hint="For rented nodes, in their currency."
              inputMode="decimal"
              {...text("maxCost", "No limit")}
            />
            <TextField label="Container image" wide {...text("image", given?.image ?? "None")} />
          </div>
        </details>
      </Card>
      <Card title="Quote">
        <Loaded live={quote}>{(data) => <WaitOrPay quote={data} />}</Loaded>
        <div role="alert">{refusal && refusal !== quote.error?.message && <Problem text={refusal} />}</div>
        <button class="primary large" aria-disabled={isBusy}>
          {isLease ? "Request lease" : "Submit job"}
        </button>
      </Card>
    </form>
  );
}

function NotAllowed() {
  return (
    <div class="card">
      <Empty command={`weir get user ${useRights().user} -o yaml`}>
        Only an editor of a workspace may request GPUs. An admin gives roles, and this shows yours:
      </Empty>
    </div>
  );
}

export function RequestPage() {
  const { mayRequest, mayEdit } = useRights();
  const workspaces = useLive<List<Workspace>>("workspaces", SLOWLY);
  return (
    <Loaded live={workspaces}>
      {({ items }) => {
        const editable = items.filter((each) => mayEdit(each.metadata.name));
        const first = editable.find((each) => each.status.pools.length > 0) ?? editable[0];
        return mayRequest && first ? <RequestForm workspaces={editable} first={first} /> : <NotAllowed />;
      }}
    </Loaded>
  );
}
