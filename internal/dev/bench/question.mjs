// Asks the binary through a plugin's own module, and starts "cat" as a peer. For each round it prints both times in nanoseconds.

import { spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

import { Binary } from "../../../adapters/plugins/pi/binary.js";

// A real model takes seconds to answer.
const answerMs = 200;
const binary = new Binary("pi", "pi", { program: process.argv[2] });

let state;
for (let round = 0; round < Number(process.argv[3]); round++) {
  await sleep(answerMs);
  const event = { advise: { model: "claude-opus-5-5", tokens: 182_000, state } };
  const start = process.hrtime.bigint();
  ({ state } = await binary.advise(event));
  const asked = process.hrtime.bigint();
  spawnSync("cat", { input: JSON.stringify(event) });
  console.log(`${asked - start} ${process.hrtime.bigint() - asked}`);
}
