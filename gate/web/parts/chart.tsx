import type * as Plotting from "@observablehq/plot";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

export type Plot = typeof Plotting;

interface ChartProps {
  /** What it shows, for someone who cannot see it. */
  label: string;
  height: number;
  /** It is drawn again when this changes. */
  data: unknown;
  draw(plot: Plot): Plotting.PlotOptions;
}

export function Chart({ label, height, data, draw }: ChartProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  const [plot, setPlot] = useState<Plot | "failed">();
  useEffect(() => {
    // It is most of the dashboard's code, and most pages have no chart.
    import("@observablehq/plot").then(setPlot, () => setPlot("failed"));
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry?.contentRect.width ?? 0)));
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  useEffect(() => {
    if (plot === "failed") return box.current?.replaceChildren("The chart could not be loaded. Reload the page.");
    if (!plot || width === 0) return;
    const drawing = plot.plot({ width, height, ...draw(plot) });
    // The Content-Security-Policy allows no inline style sheet. Ours has the same rules.
    drawing.querySelector("style")?.remove();
    drawing.setAttribute("aria-hidden", "true");
    box.current?.replaceChildren(drawing);
  }, [plot, width, height, JSON.stringify(data)]);
  return <div ref={box} class="chart" role="img" aria-label={label} style={{ height: `${height}px` }} />;
}
