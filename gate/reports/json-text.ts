/** JSON.stringify leaves the C1 controls raw, and some terminals obey them. */
export function safeJson(value: object, indent?: number): string {
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${JSON.stringify(value, null, indent).replace(/[\u007f-\u009f]/g, escaped)}\n`;
}

export function jsonLine(value: object): string {
  return safeJson(value);
}
