/** The limits of `resource.k8s.io` that drivers have to keep to, under the names that Kubernetes gives them. */

export const V1_LIMITS = {
  resourceSliceMaxDevices: 128,
  resourceSliceMaxAttributesAndCapacitiesPerDevice: 32,
  resourceSliceMaxSharedCounters: 32,
  resourceSliceMaxCountersPerDevice: 32,
  resourceSliceMaxDeviceCountersPerSlice: 1024,
  resourceClaimReservedForMaxSize: 256,
  deviceRequestsMaxSize: 32,
  allocationResultsMaxSize: 32,
  firstAvailableDeviceRequestMaxSize: 8,
  deviceAttributeMaxValueLength: 64,
  deviceTaintsMaxLength: 4,
  poolNameMaxLength: 253,
  opaqueParametersMaxLength: 10 * 1024,
} as const;

export const V1ALPHA2_LIMITS = {
  resourceClaimReservedForMaxSize: 32,
  allocationResultResourceHandlesMaxSize: 32,
  resourceHandleDataMaxSize: 16 * 1024,
  podSchedulingNodeListMaxSize: 128,
} as const;
