/** Ends in a line break. JSON.stringify leaves the C1 controls raw, and some terminals obey them. */
export function safeJson(value: unknown, indent?: number): string {
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${JSON.stringify(value, null, indent).replace(/[\u007f-\u009f]/g, escaped)}\n`;
}
