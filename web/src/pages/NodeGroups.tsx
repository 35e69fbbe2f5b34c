import { useEffect, useRef } from "preact/hooks";
import { useAddress, withQuery } from "../address";
import { useLive } from "../api/live";
import type { List, NodeGroup, Offer } from "../api/types";
import { counted, gpus, money, number, SECOND, words } from "../format";
import { Badge, StateBadge } from "../parts/Badge";
import { Card, Empty, Loaded, Problem } from "../parts/Card";
import { Link } from "../parts/Link";
import { Table } from "../parts/Table";
import { Message } from "../parts/Text";

const MOST_OFFERS = 8;

function Availability({ status }: Offer) {
  if (status.available)
    return (
      <Badge tone="good" icon="check">
        Available
      </Badge>
    );
  return (
    <>
      <Badge tone="warn" icon="barred">
        Not now
      </Badge>
      <small>
        <Message text={status.message} />
      </small>
    </>
  );
}

function Offers({ group, offers }: { group: string; offers: Offer[] }) {
  if (offers.length === 0)
    return <Empty command="weir doctor">Its provider has made no offer. This checks its settings:</Empty>;
  return (
    <>
      <Table
        rows={offers.slice(0, MOST_OFFERS)}
        keyOf={({ spec }) => `${spec.instanceType} ${spec.zone} ${spec.purchase}`}
        columns={[
          { title: "Offer", width: "22%", cell: ({ spec }) => spec.instanceType },
          { title: "GPUs", width: "16%", cell: ({ spec }) => gpus(spec.gpus) },
          {
            title: "Bought",
            width: "20%",
            cell: ({ spec }) => words(spec.purchase) + (spec.zone && `, ${spec.zone}`),
          },
          { title: "State", cell: (offer) => <Availability {...offer} /> },
          {
            title: "Per hour",
            kind: "number",
            cell: ({ spec }) =>
              spec.pricePerHour === null ? "Not known" : money(spec.pricePerHour, spec.currency),
          },
        ]}
      />
      {offers.length > MOST_OFFERS && (
        <p class="dim">
          The cheapest of {counted(offers.length, "offer")}. <code>weir get offers --group {group}</code>{" "}
          lists them all.
        </p>
      )}
    </>
  );
}

function Group({
  group: {
    metadata: { name },
    spec,
    status,
  },
}: {
  group: NodeGroup;
}) {
  const isRented = spec.provider !== "static";
  const offers = useLive<List<Offer>>(isRented ? withQuery("offers", { group: name }) : null, 8 * SECOND);
  const section = useRef<HTMLElement>(null);
  const isAskedFor = useAddress().query.get("group") === name;
  useEffect(() => {
    if (isAskedFor) section.current?.scrollIntoView();
  }, [isAskedFor]);
  return (
    <section ref={section} class="node" aria-label={name}>
      <div class="node-head">
        <h3>{name}</h3>
        <StateBadge state={status.state} />
        {status.errors.length > 0 && (
          <Badge tone="bad" icon="warning">
            {counted(status.errors.length, "error")}
          </Badge>
        )}
        <p class="dim">
          {isRented ? `Rented from ${spec.provider}` : "Owned"} ·{" "}
          <Link to={withQuery("gpus", { search: name })}>
            {number(status.readyNodes)} of {counted(status.desiredNodes, "node")} ready
          </Link>
          {spec.maxNodes !== undefined && ` · at most ${number(spec.maxNodes)}`}
        </p>
      </div>
      {status.errors.map((error) => (
        <Problem key={error} text={error} />
      ))}
      {isRented && <Loaded live={offers}>{({ items }) => <Offers group={name} offers={items} />}</Loaded>}
    </section>
  );
}

export function NodeGroups() {
  const groups = useLive<List<NodeGroup>>("nodegroups", 4 * SECOND);
  return (
    <Card title="Node groups">
      <Loaded live={groups}>
        {({ items }) =>
          items.length ? (
            items.map((group) => <Group key={group.metadata.name} group={group} />)
          ) : (
            <Empty command="weir explain nodegroup.spec">
              There is no node group. This says how to declare one:
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
