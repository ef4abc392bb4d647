/** One valid value for each volume source. */
const wherever = {
  hostPath: { path: "/data", type: "Directory" },
  gcePersistentDisk: { pdName: "disk", partition: 1 },
  awsElasticBlockStore: { volumeID: "vol-1", partition: 1 },
  nfs: { server: "nas", path: "/export" },
  iscsi: {
    targetPortal: "10.0.0.2:3260",
    iqn: "iqn.2026-01.com.example:disk",
    lun: 1,
    initiatorName: "eui.0123456789ABCDEF",
    chapAuthSession: true,
    secretRef: { name: "chap" },
  },
  glusterfs: { endpoints: "gluster", path: "data" },
  flocker: { datasetName: "data" },
  rbd: { monitors: ["10.0.0.3"], image: "disk" },
  cephfs: { monitors: ["10.0.0.3"] },
  quobyte: { registry: "a:1,b:2", volume: "data" },
  fc: { targetWWNs: ["50060e801049cfd1"], lun: 0 },
  flexVolume: { driver: "example/lvm", options: { size: "1g" } },
  azureFile: { secretName: "azure", shareName: "share" },
  azureDisk: { diskName: "disk", diskURI: "https://example.com/disk.vhd" },
  vsphereVolume: { volumePath: "[store] disk.vmdk" },
  photonPersistentDisk: { pdID: "disk" },
  portworxVolume: { volumeID: "disk" },
  scaleIO: { gateway: "https://example.com", system: "one", volumeName: "disk", secretRef: { name: "login" } },
};

const login = { name: "login", namespace: "default" };

export const persistentSources = {
  ...wherever,
  cinder: { volumeID: "disk", secretRef: login },
  storageos: { volumeName: "disk", volumeNamespace: "team", secretRef: login },
  csi: { driver: "disk.example.com", volumeHandle: "disk", nodePublishSecretRef: login, nodeStageSecretRef: login },
};

export const inlineStorageSources = {
  ...wherever,
  cinder: { volumeID: "disk", secretRef: { name: "login" } },
  storageos: { volumeName: "disk", volumeNamespace: "team", secretRef: { name: "login" } },
  csi: { driver: "disk.example.com", nodePublishSecretRef: { name: "login" } },
  gitRepo: { repository: "https://example.com/repo.git", directory: "src" },
};

const items = (path: string) => [{ key: "key", path, mode: 0o400 }];
const podFiles = [
  { path: "labels", fieldRef: { fieldPath: "metadata.labels" } },
  { path: "memory", resourceFieldRef: { containerName: "main", resource: "limits.memory", divisor: "1Mi" } },
];

export const podSources = {
  emptyDir: { medium: "Memory", sizeLimit: "1Gi" },
  secret: { secretName: "login", items: items("login") },
  configMap: { name: "settings", defaultMode: 0o600, items: items("conf/app") },
  downwardAPI: { items: podFiles },
  persistentVolumeClaim: { claimName: "data" },
  projected: {
    sources: [
      { secret: { name: "login", items: items("login") } },
      { configMap: { name: "settings", items: items("conf") } },
      { downwardAPI: { items: podFiles } },
      { serviceAccountToken: { path: "token", audience: "vault" } },
    ],
  },
  ephemeral: {
    volumeClaimTemplate: {
      metadata: { labels: { scratch: "true" } },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    },
  },
};
