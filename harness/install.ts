// Installs every Kubernetes release that the real suites use.
import { KUBE_VERSIONS, kubeBinary } from "./binaries.ts";

for (const version of KUBE_VERSIONS) console.log(kubeBinary("kube-apiserver", version));
