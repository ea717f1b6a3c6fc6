/** A user's text goes into a suggested command only if no shell would read anything into it. */
export function asArgument(text: string, placeholder: string): string {
  return /^(\/|(\.\.\/)*)\w[\w.:/#-]*$/.test(text) ? text : placeholder;
}
