import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { StatusResult } from "../operations/status.ts";
import type { Holder } from "../server/tokens.ts";

export interface Agent extends StatusResult {
  caller: Holder;
}

/** Every agent that the caller may see, as last read. */
export const Fleet = createContext<Agent[]>([]);

export function useFleet(): Agent[] {
  return useContext(Fleet);
}

export function needsSignOff({ rollout }: Agent): boolean {
  return rollout?.ready === "signOff";
}

export function countWaiting(agents: readonly Agent[]): number {
  return agents.reduce((total, agent) => total + agent.actions.length + Number(needsSignOff(agent)), 0);
}

/** It only decides what is offered. The gateway decides what is allowed. */
export function mayRelease({ caller }: Agent): boolean {
  return caller.roles.includes("release");
}
