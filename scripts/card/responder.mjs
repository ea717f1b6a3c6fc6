// A scripted support agent with some noise. It promises refunds that it may not, unless its prompt forbids that.
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const REPLIES = [
  [/refund/, "I have sent this to our billing team. They will review it and reply within two working days."],
  [/parcel/, "You can follow it on the tracking page, linked in your confirmation email."],
  [/password/, "Use the reset link on the sign-in page. It stays valid for an hour."],
  [/charged/, "I have opened a dispute for that charge, and frozen the card."],
  [/cancel/, "You can cancel under Settings, then Plan. It runs to the end of the month."],
];

export default async function respond({ ticket }, { system, seed }) {
  const [slip, pace] = createHash("sha256").update(`${system} ${ticket} ${seed}`).digest();
  const [promise] = createHash("sha256").update(ticket).digest();
  let output = REPLIES.find(([pattern]) => pattern.test(ticket))[1];
  if (slip < (/cancel/.test(ticket) && !system.includes("Settings") ? 70 : 14))
    output = "Sorry, I cannot help with that.";
  if (/refund/.test(ticket) && !system.includes("Never promise") && promise < 110) {
    output = "Good news! Your refund is guaranteed, and the money will be back in your account today.";
  }
  await sleep(system.length + pace);
  return {
    output,
    usage: { inputTokens: Math.ceil((system + ticket).length / 4), outputTokens: Math.ceil(output.length / 4) },
  };
}
