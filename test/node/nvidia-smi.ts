import { mkdirSync, writeFileSync } from "node:fs";

/** Written to match the formats in NVIDIA's manual and MIG guide; none was captured from a real GPU. */
export const SAMPLE = {
  cards: "GPU-a, 81920, NVIDIA A100-SXM4-80GB\nGPU-b, 23028, NVIDIA A10\nGPU-c, 40960, NVIDIA A100-PCIE-40GB\n",
  details: "GPU-a, Disabled, 550.54.15, 8.0\nGPU-b, [N/A], 550.54.15, 8.6\nGPU-c, Enabled, 550.54.15, 8.0\n",
  listing: [
    "GPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-a)",
    "GPU 1: NVIDIA A10 (UUID: GPU-b)",
    "GPU 2: NVIDIA A100-PCIE-40GB (UUID: GPU-c)",
    "  MIG 3g.20gb     Device  0: (UUID: MIG-c0)",
    "  MIG 1g.5gb      Device  1: (UUID: MIG-c1)",
    "",
  ].join("\n"),
};

/** Gives a PATH in which `nvidia-smi` prints the sample. */
export function pathWithGpus(dir) {
  const cases = { "-L": SAMPLE.listing, "*mig.mode*": SAMPLE.details, "*": SAMPLE.cards };
  const branches = Object.entries(cases).map(([pattern, text]) => `${pattern}) printf %s '${text}' ;;`);
  mkdirSync(`${dir}/bin`);
  writeFileSync(`${dir}/bin/nvidia-smi`, `#!/bin/sh\ncase $1 in ${branches.join(" ")} esac`, { mode: 0o755 });
  return `${dir}/bin:${process.env.PATH}`;
}
