import { OWN_BUNDLES } from "./bundles.ts";

const bundle = OWN_BUNDLES.find(({ commands }) => commands.includes(process.argv[2] ?? ""));
await import(new URL(`${bundle?.name ?? "main"}.js`, import.meta.url).href);
