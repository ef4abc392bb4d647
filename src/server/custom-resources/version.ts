import { decodeObject } from "../../api/codec/decode.ts";
import type { KubeObject } from "../../api/object.ts";
import type { ObjectSchema } from "../../api/schema.ts";
import type { CustomResourceDefinitionVersion } from "../../api/types/apiextensions-v1.ts";
import { compareVersions } from "../catalog.ts";
import type { CheckRules } from "./rules/evaluation.ts";
import { compileDefaults, type WithDefaults } from "./schema/defaults.ts";
import type { Props } from "./schema/props.ts";
import { objectShapeOf } from "./schema/shape.ts";
import { compileValidator } from "./schema/validator.ts";

/** One version's schema. Each use of it is compiled when first needed, so a definition that lies idle costs nothing. */
export class CompiledVersion {
  readonly props: Props;
  private compiledShape: ObjectSchema | undefined;
  private fill: WithDefaults | undefined;
  private check: CheckRules | undefined;

  constructor({ schema }: CustomResourceDefinitionVersion) {
    this.props = schema?.openAPIV3Schema ?? {};
  }

  get shape(): ObjectSchema {
    return (this.compiledShape ??= objectShapeOf(this.props, true));
  }

  get validate(): CheckRules {
    return (this.check ??= compileValidator(this.props));
  }

  pruned(object: unknown): KubeObject {
    return decodeObject(this.shape, object);
  }

  get defaulted(): WithDefaults {
    return (this.fill ??= compileDefaults(this.props));
  }
}

/** Kubernetes' order of preference: `v2`, `v1`, `v1beta2`, `v1beta1`, `v2alpha1`, then any other names by alphabet. */
export function byPreference(a: { readonly name: string }, b: { readonly name: string }): number {
  return compareVersions(a.name, b.name);
}
