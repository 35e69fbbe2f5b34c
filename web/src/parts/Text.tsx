import { useNow } from "../clock";
import { duration, moment, SECOND, sentence } from "../format";

/** One of the server's messages, whose commands are in backticks and whose times are in UTC. */
export function Message({ text }: { text: string }) {
  const local = text.replace(/\d{4}-\d\d-\d\dT[\d:.]{12}Z/g, (time) =>
    Date.parse(time) ? moment(time) : time,
  );
  const parts = sentence(local).split("`");
  return <>{parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

function Ticking({ time, say }: { time: string; say: (ahead: number) => string }) {
  return (
    <time dateTime={time} title={moment(time)}>
      {say(Date.parse(time) - useNow())}
    </time>
  );
}

export const Ago = ({ time }: { time: string }) => (
  <Ticking time={time} say={(ahead) => `${duration(-ahead)} ago`} />
);

export const Since = ({ time }: { time: string }) => (
  <Ticking time={time} say={(ahead) => duration(-ahead)} />
);

export const In = ({ time }: { time: string }) => (
  <Ticking time={time} say={(ahead) => (ahead < SECOND ? "now" : `in ${duration(ahead)}`)} />
);

export const Left = ({ time }: { time: string }) => (
  <Ticking time={time} say={(ahead) => (ahead < 0 ? "time is up" : `${duration(ahead)} left`)} />
);
