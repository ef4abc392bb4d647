import type { CustomResourceDefinition } from "../types/apiextensions-v1.ts";
import { appWrapperCrd } from "./app-wrapper-crd.ts";

export const berthCrds: readonly CustomResourceDefinition[] = [appWrapperCrd];
