import { besideBystander } from "../bystander.ts";
import { audit, createNodes, type Figures, round, secondsOf, type Trial, until } from "../fixtures.ts";
import { deploymentOf, DEPLOYMENTS, playKubelet } from "../kubelet.ts";

interface SeenDeployment {
  readonly metadata: { readonly resourceVersion: string };
  readonly status: Partial<Record<"observedGeneration" | "replicas" | "updatedReplicas" | "availableReplicas", number>>;
}

const NEW_IMAGE = "example.com/app:2";

/** A Deployment of 5,000 replicas comes up on 125 nodes, and then rolls to a new image. */
export async function rolloutWorkload(trial: Trial): Promise<Figures> {
  const { api, scaled } = trial;
  await createNodes(api, scaled(125));
  const replicas = scaled(5000).length;
  const census = await playKubelet(api);
  let completeGeneration: number | undefined;
  await api.watch<SeenDeployment>(DEPLOYMENTS, (_, { status }) => {
    const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
    if (counts.every((count) => count === replicas)) completeGeneration = status.observedGeneration;
  });
  const reach = (generation: number): Promise<void> =>
    until(
      () => completeGeneration === generation && census.images.size === replicas && census.serving.size === replicas,
    );
  let [createSeconds, rollSeconds] = [0, 0];
  const waits = await besideBystander(api, async () => {
    createSeconds = await secondsOf(async () => {
      await api.call("POST", DEPLOYMENTS, deploymentOf(trial, "web", replicas));
      await reach(1);
    });
    census.fewestServing = replicas;
    rollSeconds = await secondsOf(async () => {
      const change = [{ op: "replace", path: "/spec/template/spec/containers/0/image", value: NEW_IMAGE }];
      await api.call("PATCH", `${DEPLOYMENTS}/web`, change, "application/json-patch+json");
      await reach(2);
    });
  });
  audit(
    [...census.images.values()].every((image) => image === NEW_IMAGE),
    "a pod still has the old image",
  );
  audit(census.created === 2 * replicas, `${census.created} pods were made for twice ${replicas} replicas`);
  audit(census.fewestServing >= replicas * 0.75, `at one time only ${census.fewestServing} pods were ready`);
  return {
    replicas,
    createSeconds,
    rollSeconds,
    rate: round(census.created / (createSeconds + rollSeconds)),
    ...waits,
  };
}
