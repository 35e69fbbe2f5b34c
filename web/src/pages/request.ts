// The form of a request for GPUs, and the Job that it stands for.

export const BLANK_FORM = {
  type: "lease",
  template: "",
  workspace: "",
  pool: "",
  count: "",
  model: "",
  nodes: "",
  timeLimit: "",
  priority: "",
  displayName: "",
  image: "",
  burstAfter: "",
  maxCost: "",
  command: "",
};

export type Form = typeof BLANK_FORM;

/** What a form without a template asks for where it is blank. */
export const DEFAULT_COUNT = "1";
export const DEFAULT_LEASE = "1h";

/** What is blank is left out, so that the template or the pool gives it. Numbers go as text for the server to judge. */
export function jobOf(form: Form, hasTemplate: boolean, idempotencyKey?: string): string {
  const { count, model, command, timeLimit, ...rest } = form;
  const isLease = form.type === "lease";
  const spec = {
    ...rest,
    gpus: { model, count: count || (hasTemplate ? "" : DEFAULT_COUNT) },
    timeLimit: timeLimit || (isLease && !hasTemplate ? DEFAULT_LEASE : ""),
    command: isLease ? undefined : ["sh", "-c", command || "true"],
    idempotencyKey,
  };
  return JSON.stringify({ apiVersion: "weir/v1", kind: "Job", spec }, (_key, value: unknown) =>
    typeof value === "string" ? value.trim() || undefined : value,
  );
}
