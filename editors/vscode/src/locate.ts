/** Finds the server. An editor's PATH is not the shell's, and the user's TensorFlow may be on a Python too old for us. */
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";

const SERVER = "tfleaklint-lsp";
const COMMAND = "tfleaklint";
const WORKSPACE_ENVIRONMENTS = [".venv", "venv", ".conda", "env", ".pixi/envs/default"];
const ANSWER_MILLISECONDS = 20_000;

export interface Machine {
  platform: NodeJS.Platform;
  home: string;
  env: NodeJS.ProcessEnv;
  /** The names in a folder; none if it cannot be read. */
  list(folder: string): string[];
}

export interface Workspace {
  trusted: boolean;
  folders: string[];
  /** The value of `tfleaklint.path`. */
  setting: string;
  /** The selected interpreter of each folder that has one. */
  interpreters: string[];
}

export interface Candidate {
  server: string;
  source: "setting" | "selected interpreter" | "workspace's environment" | "PATH" | "tool folder";
}

export interface Installation extends Candidate {
  /** The `tfleaklint` that was installed with this server. */
  command: string;
  version: string;
}

/** Where a server may be, best first. */
export function candidates(workspace: Workspace, machine: Machine): Candidate[] {
  const windows = machine.platform === "win32";
  const paths = windows ? path.win32 : path.posix;
  const within = (folder: string) => paths.join(folder, windows ? `${SERVER}.exe` : SERVER);
  const inEnvironment = (root: string) => within(paths.join(root, windows ? "Scripts" : "bin"));
  // On Windows, only a virtual environment has its interpreter beside its scripts.
  const beside = (program: string) => [
    within(paths.dirname(program)),
    ...(windows ? [inEnvironment(paths.dirname(program))] : []),
  ];

  function fromSetting(): string[] {
    const written = workspace.setting.replace(/^~(?=$|[\\/])/, () => machine.home);
    const relative = written.replace(/^\$\{workspaceFolder\}/, ".");
    const named = paths.isAbsolute(written) ? [written] : trusted(workspace.folders).map((f) => paths.join(f, relative));
    return named.flatMap((each) => {
      if (machine.list(each).length) {
        return [within(each), inEnvironment(each)];
      }
      const name = paths.basename(each).replace(/\.exe$/i, "");
      return name === COMMAND || name === SERVER || name.startsWith("python") ? beside(each) : [each];
    });
  }

  function trusted(chosenByWorkspace: string[]): string[] {
    return workspace.trusted ? chosenByWorkspace : [];
  }

  const environments = workspace.folders.flatMap((f) => WORKSPACE_ENVIRONMENTS.map((name) => paths.join(f, name)));
  const onPath = (machine.env.PATH ?? "").split(paths.delimiter).map((folder) => folder.replace(/^"(.*)"$/, "$1"));
  const bySource: [Candidate["source"], string[]][] = [
    ["setting", workspace.setting ? fromSetting() : []],
    ["selected interpreter", trusted(workspace.interpreters).flatMap(beside)],
    ["workspace's environment", trusted(environments).map(inEnvironment)],
    ["PATH", onPath.map(within)],
    ["tool folder", toolFolders(machine).map(within)],
  ];
  return bySource
    .flatMap(([source, servers]) => servers.map((server) => ({ server, source })))
    .filter(({ server }) => paths.isAbsolute(server))
    .filter(({ server }, index, all) => all.findIndex((earlier) => earlier.server === server) === index);
}

/** Where uv, pipx, pixi, `pip install --user`, conda and Homebrew put commands. */
function toolFolders({ platform, home, env, list }: Machine): string[] {
  const { join } = platform === "win32" ? path.win32 : path.posix;
  const versions = (folder: string, scripts: string) =>
    list(folder)
      .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))
      .map((version) => join(folder, version, scripts));
  const chosen = [env.UV_TOOL_BIN_DIR, env.PIPX_BIN_DIR, env.XDG_BIN_HOME].flatMap((folder) => folder ?? []);
  const tools = [...chosen, join(home, ".local/bin"), join(home, ".pixi/bin")];
  const condas = ["miniforge3", "miniconda3", "anaconda3"].map((name) => join(home, name));
  if (platform === "win32") {
    return [
      ...tools,
      ...versions(join(env.APPDATA ?? join(home, "AppData/Roaming"), "Python"), "Scripts"),
      ...versions(join(env.LOCALAPPDATA ?? join(home, "AppData/Local"), "Programs/Python"), "Scripts"),
      ...condas.map((conda) => join(conda, "Scripts")),
    ];
  }
  return [
    ...tools,
    ...(platform === "darwin" ? [...versions(join(home, "Library/Python"), "bin"), "/opt/homebrew/bin"] : []),
    ...condas.map((conda) => join(conda, "bin")),
    "/usr/local/bin",
  ];
}

/** The first candidate that answers. One that exists may not: a moved environment, or a shim for another Python. */
export async function locate(
  workspace: Workspace,
  machine: Machine,
  log: (line: string) => void,
): Promise<Installation | undefined> {
  for (const { server, source } of candidates(workspace, machine)) {
    if (!fs.existsSync(server)) {
      continue;
    }
    if (!workspace.trusted && workspace.folders.some((folder) => holds(folder, server))) {
      log(`Passed over ${server}: it is in the workspace, which is not trusted.`);
      continue;
    }
    try {
      const command = path.join(path.dirname(server), machine.platform === "win32" ? `${COMMAND}.exe` : COMMAND);
      return { server, source, command, version: await versionOf(server, workingFolder(workspace, machine)) };
    } catch (error) {
      log(`Passed over ${server}: ${(error as Error).message.trim()}`);
    }
  }
  return undefined;
}

/** Where to start the server. A shim, such as pyenv's, lets the files of that folder choose what it runs. */
export function workingFolder(workspace: Workspace, machine: Machine): string {
  return (workspace.trusted && workspace.folders.find(fs.existsSync)) || path.parse(machine.home).root;
}

/** The first of a folder's own environments. */
export function environmentIn(folder: string): string | undefined {
  const isEnvironment = (root: string) => ["pyvenv.cfg", "conda-meta"].some((m) => fs.existsSync(path.join(root, m)));
  return WORKSPACE_ENVIRONMENTS.map((name) => path.join(folder, name)).find(isEnvironment);
}

export function listFolder(folder: string): string[] {
  try {
    return fs.readdirSync(folder);
  } catch {
    return [];
  }
}

/** Whether the file is in the folder, or is a link into it. */
function holds(folder: string, file: string): boolean {
  const real = (each: string) => (fs.existsSync(each) ? fs.realpathSync.native(each) : each);
  return [path.relative(folder, file), path.relative(real(folder), real(file))].some(
    (way) => way.split(path.sep)[0] !== ".." && !path.isAbsolute(way),
  );
}

function versionOf(server: string, cwd: string): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(server, ["--version"], { cwd, timeout: ANSWER_MILLISECONDS, windowsHide: true }, (error, output) => {
      const version = output.match(new RegExp(`^${SERVER} (\\S+)`, "m"))?.[1];
      version ? resolve(version) : reject(error ?? new Error(`it is not ${SERVER}`));
    });
  });
}
