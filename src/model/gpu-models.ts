export interface GpuModel {
  readonly product: string;
  readonly memoryGib: number;
  readonly architecture: string;
  readonly computeCapability: string;
  /** In the smallest MIG partition. Absent if it has none. */
  readonly migMultiprocessors?: number;
  /** What a simulated server has beside each GPU. */
  readonly cpusEach: number;
  readonly hostGibEach: number;
}

const PASCAL = { architecture: "Pascal", computeCapability: "6.0.0" };
const VOLTA = { architecture: "Volta", computeCapability: "7.0.0" };
const TURING = { architecture: "Turing", computeCapability: "7.5.0" };
const AMPERE_MIG = { architecture: "Ampere", computeCapability: "8.0.0", migMultiprocessors: 14 };
const AMPERE = { architecture: "Ampere", computeCapability: "8.6.0" };
const ADA = { architecture: "Ada Lovelace", computeCapability: "8.9.0" };
const HOPPER = { architecture: "Hopper", computeCapability: "9.0.0", migMultiprocessors: 16 };
const BLACKWELL = { architecture: "Blackwell", computeCapability: "10.0.0", migMultiprocessors: 18 };

export const GPU_MODELS: Readonly<Record<string, GpuModel>> = {
  t4: { ...TURING, product: "Tesla-T4", memoryGib: 16, cpusEach: 12, hostGibEach: 48 },
  p100: { ...PASCAL, product: "Tesla-P100-PCIE-16GB", memoryGib: 16, cpusEach: 8, hostGibEach: 64 },
  v100: { ...VOLTA, product: "Tesla-V100-SXM2-32GB", memoryGib: 32, cpusEach: 12, hostGibEach: 96 },
  a10: { ...AMPERE, product: "NVIDIA-A10", memoryGib: 24, cpusEach: 16, hostGibEach: 96 },
  a40: { ...AMPERE, product: "NVIDIA-A40", memoryGib: 48, cpusEach: 16, hostGibEach: 128 },
  a100: { ...AMPERE_MIG, product: "NVIDIA-A100-SXM4-80GB", memoryGib: 80, cpusEach: 16, hostGibEach: 128 },
  a100pcie: { ...AMPERE_MIG, product: "NVIDIA-A100-PCIE-40GB", memoryGib: 40, cpusEach: 16, hostGibEach: 128 },
  l4: { ...ADA, product: "NVIDIA-L4", memoryGib: 24, cpusEach: 12, hostGibEach: 48 },
  l40s: { ...ADA, product: "NVIDIA-L40S", memoryGib: 48, cpusEach: 16, hostGibEach: 128 },
  h100: { ...HOPPER, product: "NVIDIA-H100-80GB-HBM3", memoryGib: 80, cpusEach: 24, hostGibEach: 256 },
  h200: { ...HOPPER, product: "NVIDIA-H200", memoryGib: 141, cpusEach: 24, hostGibEach: 256 },
  b200: { ...BLACKWELL, product: "NVIDIA-B200", memoryGib: 180, cpusEach: 24, hostGibEach: 256 },
  rtx4090: { ...ADA, product: "NVIDIA-GeForce-RTX-4090", memoryGib: 24, cpusEach: 16, hostGibEach: 64 },
};
