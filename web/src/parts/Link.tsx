import type { AnchorHTMLAttributes } from "preact";
import { go, ROOT } from "../address";
import { jobPath } from "../api/client";

export function Link({ to, ...rest }: { to: string } & AnchorHTMLAttributes) {
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  };
  return <a {...rest} href={ROOT + to} onClick={follow} />;
}

export function JobLink({ id, title }: { id: string; title?: string }) {
  return (
    <Link to={jobPath(id)} class="job-link" title={title}>
      <b>{id}</b> {title}
    </Link>
  );
}
