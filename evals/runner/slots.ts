/** `repeat` trials count towards the score. `look` trials are the fresh ones that a suspect gets. */
export type Series = "repeat" | "look";

/** Where a trial is stored on its bundle's shelf. `key` stands for the input. */
export function slotName(key: string, series: Series, repeat: number, isStandIn: boolean): string {
  // Joined, it is one string. A template would make a tree of them, and a run keeps every slot's name.
  return [key, ".", series[0], repeat, isStandIn ? "s" : ""].join("");
}

/** The key and repeat of a slot in the `repeat` series. */
export function readSlot(slot: string): { key: string; repeat: number } | undefined {
  const [key, repeat] = slot.split(".r");
  return key && repeat ? { key, repeat: Number.parseInt(repeat, 10) } : undefined;
}
