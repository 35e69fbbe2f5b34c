import type { Quote } from "../api/types";
import { cost, duration, millisecondsIn, words } from "../format";
import { In, Message } from "./Text";

export function startOnRented(rent: NonNullable<Quote["rent"]>): string {
  const length = millisecondsIn(rent.startsIn);
  return length < 1000 ? "now" : `in ${duration(length)}`;
}

/** The two ways for a job to start, side by side. */
export function WaitOrPay({ quote }: { quote: Quote }) {
  const { estimatedStart, estimateNote, rent, rentsAt, rentNote } = quote;
  return (
    <div class="choices">
      <section aria-label="Wait">
        <h3>Wait</h3>
        <p class="figure">
          {estimatedStart ? (
            <>
              Starts <In time={estimatedStart} />
            </>
          ) : (
            "No estimate"
          )}
        </p>
        <p class="dim">
          <Message text={estimateNote} />
        </p>
      </section>
      <section aria-label="Pay">
        <h3>Pay</h3>
        <p class="figure">{rent ? `${cost(rent.costPerHour)} an hour` : "Nothing to rent"}</p>
        {rent && (
          <p>
            Starts {startOnRented(rent)} on {rent.nodes} × {rent.instanceType},{" "}
            {words(rent.purchase).toLowerCase()}, from {rent.nodeGroup}.{" "}
            {rent.cost && `At most ${cost(rent.cost)} for the job. `}
            {Number(rent.overhead.amount) > 0 && `Boot and idle time add up to ${cost(rent.overhead)}.`}
          </p>
        )}
        {rentsAt && (
          <p>
            <b>
              Weir rents <In time={rentsAt} />.
            </b>
          </p>
        )}
        <p class="dim">
          {rentNote.startsWith("it would") && "Would Weir rent? "}
          <Message text={rentNote.replace("; --burst-after 0", "; 0 in “Rent after waiting”")} />
        </p>
      </section>
    </div>
  );
}
