import { builtIn } from "../../facts/index.ts";
import { type Column, defineKind, type Kind } from "../../kind.ts";
import type { Resource } from "../../resource.ts";
import { clusterRoleBindings, roleBindings } from "../../resources.ts";
import type { RoleBinding, RoleRef, Subject } from "../../types/rbac-v1.ts";
import { dnsSubdomain, pathSegment } from "../../validation/names.ts";
import { absentAs, each, fields, immutable, oneOf, optional, required, type Rule } from "../../validation/rules.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";

const RBAC_GROUP = roleBindings.group;

function subject(namespaced: boolean): Rule<Subject> {
  const person = fields<Subject>({ apiGroup: oneOf(RBAC_GROUP) });
  const account = fields<Subject>({
    name: optional(dnsSubdomain),
    apiGroup: oneOf(""),
    ...(namespaced ? {} : { namespace: required() }),
  });
  return fields<Subject>(
    { name: required(), kind: absentAs("", oneOf("ServiceAccount", "User", "Group")) },
    (given, at) => {
      if (given.kind === "ServiceAccount") account(given, at);
      else if (isPerson(given)) person(given, at);
    },
  );
}

const isPerson = ({ kind }: Subject): boolean => kind === "User" || kind === "Group";

function subjectColumn(kind: string): Column<RoleBinding> {
  const describe = (one: Subject): string => (isPerson(one) ? one.name : `${one.namespace ?? ""}/${one.name}`);
  return {
    name: `${kind}s`,
    priority: 1,
    value: ({ subjects = [] }) =>
      subjects
        .filter((one) => one.kind === kind)
        .map(describe)
        .join(", "),
  };
}

function bindingKind(resource: Resource<RoleBinding>, ...roleKinds: string[]): Kind<RoleBinding> {
  return defineKind<RoleBinding>({
    ...builtIn(resource),
    nameFaults: pathSegment.faults,
    createsOnUpdate: true,
    defaults({ roleRef, subjects = [] }) {
      roleRef.apiGroup ||= RBAC_GROUP;
      for (const one of subjects) if (isPerson(one)) one.apiGroup ||= RBAC_GROUP;
    },
    validate: fields<RoleBinding>({
      roleRef: fields<RoleRef>({
        apiGroup: oneOf(RBAC_GROUP),
        kind: absentAs("", oneOf(...roleKinds)),
        name: required(pathSegment),
      }),
      subjects: each(subject(resource.namespaced)),
    }),
    validateUpdate: ({ roleRef }, old, at) =>
      immutable(roleRef, old.roleRef, at.child("roleRef"), "cannot change roleRef"),
    columns: [
      nameColumn,
      { name: "Role", value: ({ roleRef }) => `${roleRef.kind}/${roleRef.name}` },
      ageColumn,
      ...["User", "Group", "ServiceAccount"].map(subjectColumn),
    ],
  });
}

export const roleBindingKind = bindingKind(roleBindings, "Role", "ClusterRole");
export const clusterRoleBindingKind = bindingKind(clusterRoleBindings, "ClusterRole");
