import { quotaSubtrees, TREE_LABEL } from "./quota-subtree.ts";
import { AGE_COLUMN, definitionOf, flag, list, object, quantities, type Schema, text, UNUSED } from "./schema.ts";

const child = object("One node of the tree.", {
  name: text("The node's name. An AppWrapper chooses a leaf with the label TREE: NAME."),
  namespace: text(UNUSED),
  path: text(UNUSED),
  quotas: object("The node's share.", {
    requests: quantities("Its quota. Of cpu, memory and nvidia.com/gpu, one that is left out is 0."),
    hardLimit: flag("It cannot borrow from its parent."),
    disabled: flag("Lifts its limit."),
  }),
});

const spec = object("Sibling nodes.", {
  parent: text("The node above them. Without one, the single child is the tree's root."),
  parentNamespace: text(UNUSED),
  children: list("The nodes.", child),
});

const allocation = (description: string): Schema =>
  object(description, {
    name: text("The node's name."),
    namespace: text("The QuotaSubtree's namespace."),
    path: text("The nodes from the root down to it."),
    allocated: object("What is charged to it.", { requests: quantities("The amounts.") }),
  });

const status = object("What admitted work holds.", {
  totalAllocation: allocation("The sum over the children."),
  children: list("The usage of each child.", allocation("One child's usage.")),
});

export const quotaSubtreeCrd = definitionOf(
  quotaSubtrees,
  [
    { name: "Tree", type: "string", jsonPath: `.metadata.labels.${TREE_LABEL}` },
    { name: "Parent", type: "string", jsonPath: ".spec.parent" },
    { name: "Used", type: "string", jsonPath: ".status.totalAllocation.allocated.requests" },
    AGE_COLUMN,
  ],
  object(`Part of the quota tree that its label "${TREE_LABEL}" names.`, { spec, status }, ["spec"]),
);
