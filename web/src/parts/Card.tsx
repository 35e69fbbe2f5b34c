// The frames that pages are made of.

import type { ComponentChildren } from "preact";
import type { Live } from "../api/live";
import { Icon } from "./Icon";
import { Link } from "./Link";
import { Message } from "./Text";

export function Card(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card" aria-label={props.title}>
      <div class="card-head">
        <h2>{props.title}</h2>
        {props.aside && <div class="aside">{props.aside}</div>}
      </div>
      {props.children}
    </section>
  );
}

export function Stat(props: {
  label: string;
  value: ComponentChildren;
  to?: string;
  children?: ComponentChildren;
}) {
  return (
    <section class="card stat" aria-label={props.label}>
      <h2>{props.to === undefined ? props.label : <Link to={props.to}>{props.label}</Link>}</h2>
      <p class="figure">{props.value}</p>
      <p class="dim">{props.children}</p>
    </section>
  );
}

/** Says what there is none of, and what to type next. */
export function Empty({ children, command }: { children: ComponentChildren; command?: string | false }) {
  return (
    <div class="empty">
      <p>{children}</p>
      {command && <code class="command">{command}</code>}
    </div>
  );
}

export function Problem({ text }: { text: string }) {
  return (
    <p class="problem">
      <Icon name="warning" />
      <span>
        <Message text={text} />
      </span>
    </p>
  );
}

export function Loaded<T>({ live, children }: { live: Live<T>; children: (data: T) => ComponentChildren }) {
  if (live.data !== undefined) return <>{children(live.data)}</>;
  if (live.error) return <Problem text={live.error.message} />;
  return (
    <p class="empty" aria-busy="true">
      Loading…
    </p>
  );
}
