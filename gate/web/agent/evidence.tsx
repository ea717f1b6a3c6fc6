import type { VNode } from "preact";
import { percent } from "../../../evals/verdict/figures.ts";
import type { Metric } from "../../../registry/rollout-plan.ts";
import { count } from "../../../registry/wording.ts";
import type { Summary } from "../../../stages/summary.ts";
import { notEvidence } from "../../reports/phrases.ts";
import { Facts } from "../parts/page.tsx";
import { Empty } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { ArmCharts } from "./charts.tsx";

const METRICS: Record<Metric, string> = {
  error: "Errors",
  check: "Failed checks",
  feedback: "Bad feedback",
  guard: "Guard firings",
  slow: "Slow replies",
  cost: "Costly replies",
};
interface EvidenceProps {
  evidence: Summary;
  /** The arms' names. The watch after an activation has no control. */
  control?: string | undefined;
  candidate: string;
  /** Whether a decision still hangs on it. */
  isLive?: boolean;
}

export function Evidence(props: EvidenceProps): VNode {
  const { evidence, control, candidate, isLive } = props;
  const { requests, keys, uncounted, series } = evidence;
  const leftOut = notEvidence(uncounted);
  const note = leftOut && <p class="muted small">{leftOut}</p>;
  if (requests.control + requests.candidate === 0) {
    return (
      <>
        <Empty title={isLive ? "No request has counted yet." : "No request counted in this stage."}>
          {isLive && (
            <>
              Send traffic with a key through the gateway, or run <code>gate replay &lt;file&gt;</code>.
            </>
          )}
        </Empty>
        {note}
      </>
    );
  }
  return (
    <>
      <ul class="legend">
        {Object.entries({ control, candidate }).map(([arm, name]) => {
          const side = arm === "control" ? arm : "candidate";
          const size = `${count(requests[side], "request")} from ${count(keys[side], "key")}`;
          return (
            name && (
              <li key={arm} class={arm}>
                <strong>{name}</strong> {size}
              </li>
            )
          );
        })}
      </ul>
      <ArmCharts series={series} names={{ control: control ?? "", candidate }} />
      {isLive ? <Metrics {...props} /> : <FinalRates {...props} />}
      {note}
    </>
  );
}

function Metrics({ evidence, control, candidate }: EvidenceProps): VNode {
  const canAdvance = control !== undefined;
  return (
    <>
      <Table
        label="Failure rates"
        rows={evidence.metrics}
        columns={[
          { name: "Failure", cell: ({ name }) => METRICS[name] },
          control !== undefined && { name: control, look: "number", cell: ({ rates }) => percent(rates.control) },
          { name: candidate, look: "number", cell: ({ rates }) => percent(rates.candidate) },
          canAdvance && {
            name: "Towards advancing",
            look: "wide",
            cell: (row) => <Meter share={row.towardsAdvance} end="good" />,
          },
          {
            name: "Towards rolling back",
            look: "wide",
            cell: (row) => <Meter share={row.towardsRollback} end="bad" />,
          },
        ]}
      />
      <p class="muted small">
        {" "}
        {canAdvance && "Advancing needs every row at 100%. "}One row at 100% towards rolling back is enough to roll
        back.
      </p>
    </>
  );
}

function FinalRates({ evidence, control }: EvidenceProps): VNode {
  return (
    <Facts
      facts={evidence.metrics.map(({ name, rates }) => [
        METRICS[name],
        percent(rates.candidate),
        control && `baseline ${percent(rates.control)}`,
      ])}
    />
  );
}

/** Rounded down, and green only when full: nearly shown safe is not shown safe. */
function Meter({ share, end }: { share: number; end: "good" | "bad" }): VNode {
  const shown = `${Math.floor(share * 100)}%`;
  return (
    <span class={`meter ${end === "good" && share < 1 ? "plain" : end}`}>
      <span class="track">
        <span style={{ width: shown }} />
      </span>
      {shown}
    </span>
  );
}
