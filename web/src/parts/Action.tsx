// Buttons that change something. The dialog is the shell's, so that it outlives a row that moves or goes.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { asApiError } from "../api/client";
import { refreshAll } from "../api/live";
import { SECOND } from "../format";
import { Store, useStore } from "../store";
import { Problem } from "./Card";
import { TextField } from "./Fields";

interface Question {
  title: string;
  detail: string;
  confirm: string;
  isDangerous?: boolean;
  field?: { label: string; initial: string; type?: "number"; min?: number; max?: number; required?: boolean };
}

interface ActionProps {
  label: string;
  /** What it is done to, for those who hear the button without its row. */
  subject?: string;
  class?: string;
  /** Asked first. */
  question?: Question;
  /** Said afterwards. */
  done?: string;
  run: (answer: string) => Promise<unknown>;
}

const asked = new Store<(ActionProps & { question: Question }) | null>(null);
const notice = new Store<{ text: string; isError: boolean } | null>(null);

function tell(text: string, isError: boolean): void {
  const shown = { text, isError };
  notice.set(shown);
  setTimeout(() => notice.value === shown && notice.set(null), (isError ? 15 : 5) * SECOND);
}

async function perform({ run, done }: ActionProps, answer: string): Promise<void> {
  await run(answer);
  if (done) tell(done, false);
  refreshAll();
}

export function Action(props: ActionProps) {
  const { label, subject, question } = props;
  const start = () => {
    if (question) asked.set({ ...props, question });
    else perform(props, "").catch((error: unknown) => tell(asApiError(error).message, true));
  };
  return (
    <button class={props.class} aria-label={subject && `${label} ${subject}`} onClick={start}>
      {label}
    </button>
  );
}

function Dialog({ action }: { action: ActionProps & { question: Question } }) {
  const { title, detail, confirm, isDangerous, field } = action.question;
  const dialog = useRef<HTMLDialogElement>(null);
  const [answer, setAnswer] = useState(field?.initial ?? "");
  const [error, setError] = useState("");
  const [isBusy, setBusy] = useState(false);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector("input")?.select();
  }, []);
  const close = () => dialog.current?.close();
  const submit = (event: Event) => {
    event.preventDefault();
    if (isBusy) return;
    setBusy(true);
    perform(action, answer).then(close, (thrown: unknown) => {
      setError(asApiError(thrown).message);
      setBusy(false);
    });
  };
  return (
    <dialog ref={dialog} aria-label={title} onClose={() => asked.set(null)}>
      <form onSubmit={submit}>
        <h2>{title}</h2>
        <p class="dim">{detail}</p>
        {field && (
          <TextField
            label={field.label}
            type={field.type}
            min={field.min}
            max={field.max}
            required={field.required}
            value={answer}
            onChange={setAnswer}
          />
        )}
        <div role="alert">{error && <Problem text={error} />}</div>
        <div class="buttons">
          <button type="button" onClick={close}>
            Go back
          </button>
          <button class={isDangerous ? "danger" : "primary"} aria-disabled={isBusy}>
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function OpenDialog() {
  const action = useStore(asked);
  return action && <Dialog action={action} />;
}

export function Notices() {
  const shown = useStore(notice);
  return (
    <div class="notices" role="status">
      {shown && <div class="card">{shown.isError ? <Problem text={shown.text} /> : shown.text}</div>}
    </div>
  );
}
