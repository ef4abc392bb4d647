import type { Shell, Shells } from "./shell.ts";

/** The pause lets the jobs, which end on the same cue, stop writing. The folders are those of `PodRecord`. */
const SCRIPT = `{
  read -r line <&3
  sleep 1
  grep -Eohs '"(home|memoryHome)":"/(var/tmp|dev/shm)/berth-pod-[[:alnum:]]+"' "$1"/pods/*/pod.json |
    cut -d '"' -f 4 | xargs rm -rf --one-file-system -- "$1"
}\n`;

/** While on duty, it removes what a node that keeps nothing has written, Secrets' files included, if Berth is killed. */
export class Janitor {
  private readonly shells: Shells;
  private readonly stateDir: string;
  private shell: Shell | undefined;

  constructor(shells: Shells, stateDir: string) {
    this.shells = shells;
    this.stateDir = stateDir;
  }

  summon(): void {
    if (this.shell) return;
    this.shell = this.shells.start([this.stateDir], [3]);
    this.shell.stdin?.end(SCRIPT);
    this.shell.unref();
  }

  dismiss(): void {
    this.shell?.kill("SIGKILL");
    this.shell = undefined;
  }
}
