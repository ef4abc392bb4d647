/**
 * The whole program is cut into a chunk for each set of commands that share code, and loading that many takes a tenth
 * of a start. So the commands that people wait for are bundled again by themselves, with these modules of `commands/`.
 */
export const OWN_BUNDLES = [
  { name: "up", commands: ["up"], modules: ["up"] },
  {
    name: "client",
    commands: ["submit", "queue", "nodes", "why", "logs", "cancel", "hold", "release", "priority"],
    modules: ["submit", "queue", "nodes", "why", "logs", "steer"],
  },
];
