import type { ComponentChildren, VNode } from "preact";

export interface Column<Row> {
  name: string;
  cell(row: Row): ComponentChildren;
  look?: "number" | "wide";
}

/** The first column names each row. A column that is `false` is left out. */
export function Table<Row>(props: { label: string; rows: readonly Row[]; columns: (Column<Row> | false)[] }): VNode {
  const columns = props.columns.filter((column) => column !== false);
  const [first, ...rest] = columns;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it may scroll, and a keyboard must be able to.
    <section class="scroll" aria-label={props.label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map(({ name, look }) => (
              <th key={name} scope="col" class={look}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.map((row, index) => (
            <tr key={index}>
              <th scope="row">{first?.cell(row)}</th>
              {rest.map(({ name, cell, look }) => (
                <td key={name} class={look} data-name={name}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
