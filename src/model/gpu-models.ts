export interface GpuModel {
  readonly product: string;
  readonly memoryGib: number;
  /** What a simulated server has beside each GPU. */
  readonly cpusEach: number;
  readonly hostGibEach: number;
}

export const GPU_MODELS: Readonly<Record<string, GpuModel>> = {
  t4: { product: "Tesla-T4", memoryGib: 16, cpusEach: 12, hostGibEach: 48 },
  p100: { product: "Tesla-P100-PCIE-16GB", memoryGib: 16, cpusEach: 8, hostGibEach: 64 },
  v100: { product: "Tesla-V100-SXM2-32GB", memoryGib: 32, cpusEach: 12, hostGibEach: 96 },
  a10: { product: "NVIDIA-A10", memoryGib: 24, cpusEach: 16, hostGibEach: 96 },
  a40: { product: "NVIDIA-A40", memoryGib: 48, cpusEach: 16, hostGibEach: 128 },
  a100: { product: "NVIDIA-A100-SXM4-80GB", memoryGib: 80, cpusEach: 16, hostGibEach: 128 },
  l4: { product: "NVIDIA-L4", memoryGib: 24, cpusEach: 12, hostGibEach: 48 },
  l40s: { product: "NVIDIA-L40S", memoryGib: 48, cpusEach: 16, hostGibEach: 128 },
  h100: { product: "NVIDIA-H100-80GB-HBM3", memoryGib: 80, cpusEach: 24, hostGibEach: 256 },
  h200: { product: "NVIDIA-H200", memoryGib: 141, cpusEach: 24, hostGibEach: 256 },
  b200: { product: "NVIDIA-B200", memoryGib: 180, cpusEach: 24, hostGibEach: 256 },
  rtx4090: { product: "NVIDIA-GeForce-RTX-4090", memoryGib: 24, cpusEach: 16, hostGibEach: 64 },
};
