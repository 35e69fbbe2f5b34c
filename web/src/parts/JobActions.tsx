import { call, jobPath } from "../api/client";
import { useRights } from "../api/session";
import type { JobState, JobType, Quote } from "../api/types";
import { cost } from "../format";
import { Action } from "./Action";

export const isFinished = (state: JobState) => ["succeeded", "failed", "cancelled"].includes(state);

interface Subject {
  job: string;
  type: JobType;
  state: JobState;
  workspace: string;
  priority: number;
  rent?: Quote["rent"];
  rentsAt?: Quote["rentsAt"];
}

const post = (id: string, action: string, body = {}) =>
  call(`${jobPath(id)}/${action}`, { method: "POST", body: JSON.stringify(body) });

function ChangePriority({ job, priority }: Subject) {
  // The elements of an array share one priority.
  const [whole = job] = job.split(".");
  return (
    <Action
      label="Priority"
      subject={`of job ${job}`}
      question={{
        title: `Change the priority of ${whole === job ? "job" : "all of array"} ${whole}`,
        detail: "From 1 to 300. Larger goes first, and may preempt what is smaller.",
        confirm: "Change priority",
        field: {
          label: "Priority",
          initial: String(priority),
          type: "number",
          min: 1,
          max: 300,
          required: true,
        },
      }}
      done={`The priority of job ${whole} is changed.`}
      run={(answer) =>
        call(jobPath(whole), { method: "PATCH", body: JSON.stringify({ priority: Number(answer) }) })
      }
    />
  );
}

/** Only where its own burstAfter is all that keeps it from renting. */
export function RentNow({ job, rent, rentsAt }: Pick<Subject, "job" | "rent" | "rentsAt">) {
  if (!rent || !rentsAt) return null;
  const [whole = job] = job.split(".");
  const most = rent.cost ? `, and at most ${cost(rent.cost)}` : "";
  return (
    <Action
      label="Rent now"
      subject={`for job ${job}`}
      question={{
        title: `Rent for ${whole === job ? "job" : "all of array"} ${whole} now?`,
        detail: `It stops waiting for owned nodes. Its workspace pays ${cost(rent.costPerHour)} an hour${most} for each job. Boot and idle time add up to ${cost(rent.overhead)}.`,
        confirm: "Rent now",
      }}
      done={`Job ${whole} may rent now.`}
      run={() => call(jobPath(whole), { method: "PATCH", body: JSON.stringify({ burstAfter: "0" }) })}
    />
  );
}

function Extend({ job }: Subject) {
  return (
    <Action
      label="Extend"
      subject={`lease ${job}`}
      question={{
        title: `Extend lease ${job}`,
        detail: "A time with a unit, such as 30m or 2h.",
        confirm: "Extend",
        field: { label: "By", initial: "1h", required: true },
      }}
      done={`Lease ${job} is extended.`}
      run={(by) => post(job, "extend", { by })}
    />
  );
}

function End({ job, type, state }: Subject) {
  const [verb, noun, past] =
    type === "lease" && state !== "queued"
      ? ["Release", "lease", "released"]
      : ["Cancel", "job", "cancelled"];
  return (
    <Action
      label={verb}
      subject={`${noun} ${job}`}
      question={{
        title: `${verb} ${noun} ${job}?`,
        detail:
          state === "queued"
            ? "It leaves the queue, and does not run."
            : "Its processes get their signal, and are killed when its grace is over.",
        confirm: `${verb} ${noun}`,
        isDangerous: true,
      }}
      done={`Job ${job} is ${past}.`}
      run={() => post(job, verb.toLowerCase())}
    />
  );
}

/** Nothing for those who may not change the job. */
export function JobActions({ of, isBrief = false }: { of: Subject; isBrief?: boolean }) {
  if (!useRights().mayEdit(of.workspace) || isFinished(of.state)) return null;
  return (
    <div class="buttons">
      {!isBrief && of.type === "lease" && <Extend {...of} />}
      <RentNow {...of} />
      <ChangePriority {...of} />
      <End {...of} />
    </div>
  );
}
