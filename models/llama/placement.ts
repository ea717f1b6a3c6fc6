/** A prompt's tokens. The first `fixed` are the same in every prompt of its bundle. */
export interface Prompt {
  tokens: readonly number[];
  fixed: number;
}

/** What one of a context's sequences holds. */
export interface Seat extends Prompt {
  isFree: boolean;
}

export interface Placement {
  seat: number;
  /** The seat to take the start of the prompt from. It is `seat` when nothing needs copying. */
  source: number;
}

export interface Shape {
  sequences: number;
  contextSize: number;
}

/** Copying a sequence costs about as much as evaluating a few tokens. */
const WORTH_COPYING = 8;
/** llama.cpp pads a context to this. */
const CONTEXT_STEP = 256;
const HEADROOM = 1.25;

export function sharedLength(a: readonly number[], b: readonly number[]): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** The first of the waiting prompts that has most of its own text evaluated already, as a repeat has. */
export function nextPrompt(waiting: readonly Prompt[], seats: readonly Seat[]): number {
  const gains = waiting.map(({ tokens, fixed }) => {
    const gain = Math.max(...seats.map((seat) => sharedLength(tokens, seat.tokens))) - fixed;
    return gain < WORTH_COPYING ? 0 : gain;
  });
  return gains.indexOf(Math.max(...gains));
}

/** At least one seat must be free. Ties go to the lowest, since llama.cpp batches only neighbouring sequences. */
export function place({ tokens }: Prompt, seats: readonly Seat[]): Placement {
  const shared = seats.map((seat) => sharedLength(tokens, seat.tokens));
  const most = Math.max(...shared);
  const hasEnough = (index: number): boolean => most - (shared[index] ?? 0) < WORTH_COPYING;
  const costs = seats.map((seat, index) => {
    if (!seat.isFree) return Infinity;
    const elsewhere = seats.map((other) => (other === seat ? 0 : sharedLength(seat.tokens, other.tokens)));
    // The last copy of another bundle's opening would have to be evaluated again.
    const lost = Math.max(0, seat.fixed - Math.max(shared[index] ?? 0, ...elsewhere));
    return lost + (hasEnough(index) ? 0 : WORTH_COPYING);
  });
  const seat = costs.indexOf(Math.min(...costs));
  return { seat, source: hasEnough(seat) ? seat : shared.indexOf(most) };
}

/** A new context forgets every prompt, so it has room to spare beyond `tokens`, as far as `most` and `fits` allow. */
export function shapeFor(tokens: number, most: Shape, fits: (shape: Shape) => boolean): Shape {
  const padded = (size: number): number => Math.ceil(size / CONTEXT_STEP) * CONTEXT_STEP;
  const contextSize = padded(Math.max(tokens, Math.min(tokens * HEADROOM, most.contextSize)));
  for (let { sequences } = most; sequences > 0; sequences--) {
    if (fits({ sequences, contextSize })) return { sequences, contextSize };
  }
  return { sequences: 1, contextSize: padded(tokens) };
}

export function sequencesFor(calls: number, most: number): number {
  return Math.min(most, 2 ** Math.ceil(Math.log2(Math.max(1, calls))));
}
