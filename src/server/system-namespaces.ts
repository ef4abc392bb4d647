import { namespaces } from "../api/resources.ts";
import type { Extension } from "./extension.ts";

const NAMES = ["default", "kube-system", "kube-public", "kube-node-lease"];

/** Comes first, so that the other extensions find these namespaces when they start. */
export const systemNamespaces: Extension = ({ state, clusterAs }) => ({
  async start() {
    const missing = NAMES.filter((name) => state.get(namespaces, { name }) === undefined);
    await Promise.all(missing.map((name) => clusterAs().create(namespaces, { metadata: { name } })));
  },
});
