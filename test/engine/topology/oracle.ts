/** Kubernetes' rules for one pod and one node, read straight from the objects. It shares no code with the engine. */
const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";

function selects(selector, labels = {}) {
  if (selector === undefined) return false;
  const holds = ({ key, operator, values }) =>
    ({ In: values?.includes(labels[key]), NotIn: !values?.includes(labels[key]), Exists: key in labels })[operator];
  const equal = Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value);
  return equal && (selector.matchExpressions ?? []).every(holds);
}

function termMatches(world, term, owner, other) {
  const [own, theirs] = [owner.metadata, other.metadata];
  const listed = term.namespaces ?? (term.namespaceSelector ? [] : [own.namespace]);
  const isSame = (key) => theirs.labels[key] === own.labels[key];
  const had = (keys = []) => keys.filter((key) => key in own.labels);
  return (
    (listed.includes(theirs.namespace) || selects(term.namespaceSelector, world.namespaces[theirs.namespace])) &&
    selects(term.labelSelector, theirs.labels) &&
    had(term.matchLabelKeys).every(isSame) &&
    !had(term.mismatchLabelKeys).some(isSame)
  );
}

const portsOf = (pod) => pod.spec.containers[0].ports ?? [];
const cpuOf = (pod) => Number(pod.spec.containers[0].resources.requests.cpu);
const antiOf = (pod) => pod.spec.affinity?.podAntiAffinity?.[REQUIRED] ?? [];
const isSelected = (pod, node) => selects({ matchLabels: pod.spec.nodeSelector }, node.labels);

/** `placed` lists `{ pod, node }`. */
export function allows(world, placed, pod, node) {
  const together = (key, other) => key in node.labels && other.labels[key] === node.labels[key];
  const here = placed.filter((one) => one.node === node).map((one) => one.pod);
  if (!isSelected(pod, node) || here.reduce((sum, one) => sum + cpuOf(one), cpuOf(pod)) > node.cpu) return false;

  const clash = (a, b) =>
    a.hostPort === b.hostPort && a.protocol === b.protocol && (!a.hostIP || !b.hostIP || a.hostIP === b.hostIP);
  if (here.flatMap(portsOf).some((used) => portsOf(pod).some((port) => clash(port, used)))) return false;

  const repels = (owner, other, at) =>
    antiOf(owner).some((term) => termMatches(world, term, owner, other) && together(term.topologyKey, at));
  if (placed.some((one) => repels(pod, one.pod, one.node) || repels(one.pod, pod, one.node))) return false;

  const terms = pod.spec.affinity?.podAffinity?.[REQUIRED] ?? [];
  const isSought = (other) => terms.every((term) => termMatches(world, term, pod, other));
  const sought = placed.filter((one) => isSought(one.pod) && terms.some((term) => term.topologyKey in one.node.labels));
  if (!terms.every((term) => term.topologyKey in node.labels)) return false;
  const isNear = terms.every((term) => sought.some((one) => together(term.topologyKey, one.node)));
  if (!isNear && !(sought.length === 0 && isSought(pod))) return false;

  const spreads = (pod.spec.topologySpreadConstraints ?? []).filter((one) => one.whenUnsatisfiable === "DoNotSchedule");
  return spreads.every((spread) => {
    const { topologyKey, maxSkew, minDomains = 1, nodeAffinityPolicy } = spread;
    const counted = world.nodes.filter(
      (one) =>
        spreads.every((each) => each.topologyKey in one.labels) &&
        (nodeAffinityPolicy === "Ignore" || isSelected(pod, one)),
    );
    const countIn = (domain) =>
      placed.filter(
        (one) =>
          counted.includes(one.node) &&
          one.node.labels[topologyKey] === domain &&
          termMatches(world, spread, pod, one.pod),
      ).length;
    const domains = [...new Set(counted.map((one) => one.labels[topologyKey]))];
    const least = domains.length < minDomains ? 0 : Math.min(...domains.map(countIn));
    const own = Number(termMatches(world, spread, pod, pod));
    return topologyKey in node.labels && countIn(node.labels[topologyKey]) + own - least <= maxSkew;
  });
}

/** Whether the pods can be placed one after another, in any order, each on one of `nodesFor` it. */
export function canPlace(world, placed, pods, nodesFor) {
  return (
    pods.length === 0 ||
    pods.some((pod) =>
      nodesFor(pod).some(
        (node) =>
          allows(world, placed, pod, node) &&
          canPlace(
            world,
            [...placed, { pod, node }],
            pods.filter((other) => other !== pod),
            nodesFor,
          ),
      ),
    )
  );
}
