// npm run test:kill -- [ROUNDS] [SEED]
import { killRounds } from "./kill-rounds.ts";

const [rounds = 200, seed = 1] = process.argv.slice(2).map(Number);
const afterKill = (_, round) => round % 10 === 0 && console.error(`${round} of ${rounds}`);
console.log(await killRounds({ rounds, seed, afterKill }));
process.exit(0);
