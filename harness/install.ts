// Installs every Kubernetes release that the real suites use, and the current Node.js.
import { currentNodePath, KUBE_VERSIONS, kubeBinary } from "./binaries.ts";

for (const version of KUBE_VERSIONS) console.log(kubeBinary("kube-apiserver", version));
console.log(currentNodePath());
