/** Puts each item in the groups that it names, which may be several or none. */
export function groupBy<T>(items: Iterable<T>, namesOf: (item: T) => readonly string[]): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    for (const name of namesOf(item)) {
      const members = groups.get(name);
      if (members) members.push(item);
      else groups.set(name, [item]);
    }
  }
  return groups;
}
