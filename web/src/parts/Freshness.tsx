import { feedChanges, freshness } from "../api/live";
import { useNow } from "../clock";
import { duration, sentence } from "../format";
import { useStore } from "../store";
import { Icon } from "./Icon";

/** While it shows trouble, the style sheet takes the colour out of the page. */
export function Freshness() {
  useNow();
  useStore(feedChanges);
  const { age, trouble } = freshness();
  if (trouble) {
    return (
      <p class="outage">
        <Icon name="warning" />
        <span>
          <span role="alert">
            <b>Not live.</b> {sentence(trouble)}.
          </span>{" "}
          {age !== null && `What you see is ${duration(age)} old.`} Trying again…
        </span>
      </p>
    );
  }
  return age === null ? null : <p class="freshness">Live · updated {duration(age)} ago</p>;
}
