/** The editor's settings that override `[tool.tfleaklint]`, as the server and the command take them. */
import manifest from "../package.json";

export type Overrides = Record<string, unknown>;

export const SECTION = "tfleaklint";
const OWN = ["path", "confirmArguments"];
const PASSED_ON = Object.keys(manifest.contributes.configuration.properties)
  .map((key) => key.slice(SECTION.length + 1))
  .filter((name) => !OWN.includes(name));

/** An empty setting is left out, so that the project's own holds. */
export function overrides(configuration: { get(name: string): unknown }): Overrides {
  return Object.fromEntries(
    PASSED_ON.map((name) => [name.replace(/[A-Z]/g, (c) => `-${c.toLowerCase()}`), configuration.get(name)]).filter(
      ([, value]) => String(value ?? "") !== "",
    ),
  );
}

export function flags(table: Overrides): string[] {
  return Object.entries(table).map(([name, value]) =>
    typeof value === "boolean" ? `--${value ? "" : "no-"}${name}` : `--${name}=${value}`,
  );
}
