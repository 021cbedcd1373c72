// Bundles the extension into dist/, with the licences of the packages that go into it; or, given "test", the tests.
import { build } from "esbuild";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";

const common = { bundle: true, platform: "node", target: "node20", external: ["vscode", "playwright-core"] };

if (process.argv[2] === "test") {
  await build({ ...common, entryPoints: ["test/*.test.ts"], outdir: "build" });
} else {
  const { metafile } = await build({ ...common, entryPoints: ["src/extension.ts"], outdir: "dist", metafile: true });
  const inputs = Object.keys(metafile.inputs);
  const packages = new Set(inputs.flatMap((input) => input.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const notices = [...packages].sort().map((folder) => {
    const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    return `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${licence}`, "utf8")}`;
  });
  writeFileSync("dist/ThirdPartyNotices.txt", notices.join("\n\n"));
}
