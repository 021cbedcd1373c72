import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { type TestContext, test } from "node:test";
import manifest from "../package.json";
import { candidates, environmentIn, listFolder, locate, type Machine, type Workspace } from "../src/locate";
import { flags, overrides } from "../src/settings";

const EMPTY: Workspace = { trusted: true, folders: [], setting: "", interpreters: [] };
const LINUX: Machine = { platform: "linux", home: "/home/a", env: {}, list: () => [] };
const WINDOWS: Machine = { platform: "win32", home: "C:\\Users\\a", env: {}, list: () => [] };
const POSIX_ONLY = { skip: process.platform === "win32" && "the stand-in servers are shell scripts" };

function servers(source: string, workspace: Partial<Workspace>, machine: Machine): string[] {
  const found = candidates({ ...EMPTY, ...workspace }, machine);
  return found.filter((each) => each.source === source).map((each) => each.server);
}

function scratch(context: TestContext): string {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "tfleaklint-"));
  context.after(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

/** A stand-in that leaves its working directory in a file `ran` beside it. */
function serverIn(folder: string, answer = "echo tfleaklint-lsp 1.2.3"): string {
  const server = path.join(folder, "tfleaklint-lsp");
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(server, `#!/bin/sh\npwd > '${folder}/ran'\n${answer}\n`, { mode: 0o755 });
  return server;
}

test("the setting comes first, then the interpreter, the workspace, the PATH and the tool folders", () => {
  const workspace = { ...EMPTY, folders: ["/w"], setting: "/opt/wrapper", interpreters: ["/envs/tf/bin/python"] };
  const found = candidates(workspace, { ...LINUX, env: { PATH: ".::bin:/usr/bin:/envs/tf/bin" } });
  assert.deepEqual(
    found.filter((each, index) => each.source !== found[index - 1]?.source).map((each) => each.server),
    ["/opt/wrapper", ...["/envs/tf", "/w/.venv", "/usr", "/home/a/.local"].map((root) => `${root}/bin/tfleaklint-lsp`)],
  );
});

test("the setting may name the server, the command, an interpreter or an environment", () => {
  const machine = { ...LINUX, list: (folder: string) => (folder.endsWith("env") ? ["bin"] : []) };
  const spellings = ["~/env/bin/tfleaklint-lsp", "/home/a/env/bin/tfleaklint", "env/bin/python3.12", "${workspaceFolder}/env"];
  for (const setting of spellings) {
    assert.equal(servers("setting", { setting, folders: ["/home/a"] }, machine).at(-1), "/home/a/env/bin/tfleaklint-lsp");
  }
});

test("on Windows, scripts lie beside or below an interpreter, and PATH may quote a folder", () => {
  const interpreters = ["D:\\conda\\envs\\tf\\python.exe", "C:\\w\\v\\Scripts\\python.exe"];
  const found = servers("selected interpreter", { interpreters }, WINDOWS);
  assert.ok(found.includes("D:\\conda\\envs\\tf\\Scripts\\tfleaklint-lsp.exe"));
  assert.ok(found.includes("C:\\w\\v\\Scripts\\tfleaklint-lsp.exe"));
  assert.deepEqual(servers("PATH", {}, { ...WINDOWS, env: { PATH: '"C:\\My Tools";.;' } }), [
    "C:\\My Tools\\tfleaklint-lsp.exe",
  ]);
});

test("`pip install --user` is found on Windows and macOS, the newest Python first", () => {
  const userFolders = (machine: Machine, folder: string, names: string[]) =>
    servers("tool folder", {}, { ...machine, list: (asked) => (asked === folder ? names : []) })
      .filter((server) => server.startsWith(folder))
      .map((server) => server.slice(folder.length));
  assert.deepEqual(userFolders(WINDOWS, "C:\\Users\\a\\AppData\\Roaming\\Python", ["Python39", "Python312"]), [
    "\\Python312\\Scripts\\tfleaklint-lsp.exe",
    "\\Python39\\Scripts\\tfleaklint-lsp.exe",
  ]);
  assert.deepEqual(userFolders({ ...LINUX, platform: "darwin" }, "/home/a/Library/Python", ["3.9", "3.12"]), [
    "/3.12/bin/tfleaklint-lsp",
    "/3.9/bin/tfleaklint-lsp",
  ]);
});

test("a server that fails, or is another program, gives way to the next", POSIX_ONLY, async (context) => {
  const home = scratch(context);
  serverIn(`${home}/w/.venv/bin`, "echo no such interpreter >&2; exit 127");
  serverIn(`${home}/other`, "echo hello");
  const server = serverIn(`${home}/.local/bin`);
  const log: string[] = [];
  const machine = { ...LINUX, home, env: { PATH: `${home}/other` }, list: listFolder };
  const found = await locate({ ...EMPTY, folders: [`${home}/w`] }, machine, (line) => log.push(line));
  assert.deepEqual(found, { server, source: "tool folder", command: `${home}/.local/bin/tfleaklint`, version: "1.2.3" });
  assert.match(log.join("\n"), /no such interpreter\n.*it is not tfleaklint-lsp$/);
});

test("an untrusted workspace runs nothing of its own, and is not the working directory", POSIX_ONLY, async (context) => {
  const home = scratch(context);
  const chosen = ["w/.venv/bin", "w/tools", "w/..hidden", "w/linked", "elsewhere", "picked/bin"];
  chosen.forEach((folder) => serverIn(`${home}/${folder}`));
  fs.symlinkSync(`${home}/w/linked`, `${home}/link`);
  const server = serverIn(`${home}/.local/bin`);
  const machine = { ...LINUX, home, env: { PATH: `${home}/w/tools:${home}/w/..hidden:${home}/link` } };
  const workspace = {
    trusted: false,
    folders: [`${home}/w`],
    setting: "../elsewhere/tfleaklint-lsp",
    interpreters: [`${home}/picked/bin/python`],
  };
  assert.equal((await locate(workspace, machine, () => {}))?.server, server);
  assert.deepEqual(chosen.filter((folder) => fs.existsSync(`${home}/${folder}/ran`)), []);
  assert.equal(fs.readFileSync(`${home}/.local/bin/ran`, "utf8"), "/\n");
  assert.equal((await locate({ ...workspace, trusted: true }, machine, () => {}))?.source, "setting");
});

test("a folder's environment is known by its marks, not by its name", (context) => {
  const folder = scratch(context);
  fs.mkdirSync(path.join(folder, "venv"));
  assert.equal(environmentIn(folder), undefined);
  fs.mkdirSync(path.join(folder, "env", "conda-meta"), { recursive: true });
  assert.equal(environmentIn(folder), path.join(folder, "env"));
});

test("the defaults override nothing, and other values get the names of the flags", () => {
  const properties = Object.entries(manifest.contributes.configuration.properties);
  const settings = new Map<string, unknown>(properties.map(([key, value]) => [key.split(".")[1]!, value.default]));
  assert.deepEqual(overrides(settings), {});
  settings.set("tfVersion", "1.15").set("extendSelect", ["TFL106", "TFL5"]).set("unsafeFixes", false).set("path", "/a");
  const table = overrides(settings);
  assert.deepEqual(table, { "tf-version": "1.15", "extend-select": ["TFL106", "TFL5"], "unsafe-fixes": false });
  assert.deepEqual(flags(table), ["--tf-version=1.15", "--extend-select=TFL106,TFL5", "--no-unsafe-fixes"]);
});
