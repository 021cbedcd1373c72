/** Keeps the best server that can be found running, and tells it the settings. */
import * as os from "node:os";
import * as vscode from "vscode";
import { DidChangeConfigurationNotification, LanguageClient } from "vscode-languageclient/node";
import { type Installation, listFolder, locate, type Machine, workingFolder, type Workspace } from "./locate";
import type { Interpreters } from "./python";
import { overrides, SECTION } from "./settings";

const MACHINE: Machine = { platform: process.platform, home: os.homedir(), env: process.env, list: listFolder };
// Other schemes hold old or foreign versions of a file, such as the left side of a diff.
const DOCUMENTS = ["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({ scheme, language: "python" }));
const NOT_FOUND =
  "tfleaklint was not found. In a clone of its repository, run `uv tool install .` or `pipx install .`. " +
  "It needs Python 3.10 or later, but not your TensorFlow's environment.";
const NOT_FOUND_UNTRUSTED = `${NOT_FOUND} This workspace is not trusted, so its own environments were passed over.`;

export class Server {
  private client?: LanguageClient;
  private installation?: Installation;
  private latest: Promise<void> = Promise.resolve();
  private warning?: string;

  constructor(
    private readonly interpreters: Interpreters,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  /** Looks again, and changes servers if another is now the best. */
  refresh(): Promise<void> {
    return this.inTurn(() => this.runBest());
  }

  restart(): Promise<void> {
    void this.stop();
    this.warning = undefined;
    return this.refresh();
  }

  stop(): Promise<void> {
    return this.inTurn(() => this.stopClient());
  }

  /** For a command that needs it. If there is none, the user has just been told. */
  async installed(): Promise<Installation | undefined> {
    await this.latest;
    if (!this.installation) {
      await this.restart();
    }
    return this.installation;
  }

  sendSettings(): Promise<void> {
    return this.inTurn(async () => {
      await this.client?.sendNotification(DidChangeConfigurationNotification.type, { settings: allSettings() });
    });
  }

  private inTurn(step: () => Promise<void>): Promise<void> {
    this.latest = this.latest.then(step).catch((error) => this.log.error(String(error)));
    return this.latest;
  }

  private async runBest(): Promise<void> {
    const workspace = await this.workspace();
    const found = await locate(workspace, MACHINE, (line) => this.log.warn(line));
    this.warn(problem(workspace, found));
    if (found?.server === this.installation?.server && this.client?.needsStop()) {
      return;
    }
    await this.stopClient();
    this.installation = found;
    if (found) {
      this.log.info(`Starting ${found.server}, version ${found.version}, from the ${found.source}.`);
      const executable = { command: found.server, options: { cwd: workingFolder(workspace, MACHINE) } };
      const options = { documentSelector: DOCUMENTS, outputChannel: this.log, initializationOptions: allSettings };
      this.client = new LanguageClient(SECTION, executable, options);
      await this.client.start();
    }
  }

  private async stopClient(): Promise<void> {
    const client = this.client;
    this.client = this.installation = undefined;
    // One that has crashed or hangs must not keep the next from starting.
    await client?.dispose().catch((error) => this.log.warn(String(error)));
  }

  private async workspace(): Promise<Workspace> {
    const folders = vscode.workspace.workspaceFolders?.map((folder) => folder.uri) ?? [];
    const selected = (folders.length ? folders : [undefined]).map((folder) => this.interpreters.selected(folder));
    const configuration = vscode.workspace.getConfiguration(SECTION);
    const trusted = vscode.workspace.isTrusted;
    return {
      trusted,
      folders: folders.map((folder) => folder.fsPath),
      setting: (trusted ? configuration.get<string>("path") : configuration.inspect<string>("path")?.globalValue) ?? "",
      interpreters: (await Promise.all(selected)).flatMap((interpreter) => interpreter ?? []),
    };
  }

  /** Once, and not again for as long as the cause lasts. */
  private warn(message: string | undefined): void {
    if (message && message !== this.warning) {
      this.log.warn(message);
      const actions: Record<string, () => unknown> = {
        "Look Again": () => this.restart(),
        "Set the Path": () => vscode.commands.executeCommand("workbench.action.openSettings", `${SECTION}.path`),
        "Show the Log": () => this.log.show(),
      };
      void vscode.window.showWarningMessage(message, ...Object.keys(actions)).then((chosen) => actions[chosen ?? ""]?.());
    }
    this.warning = message;
  }
}

/** It quotes no path, since a notification would take `[a](b)` in one for a link. */
function problem(workspace: Workspace, found: Installation | undefined): string | undefined {
  if (!found && !workspace.trusted) {
    return NOT_FOUND_UNTRUSTED;
  }
  if (workspace.trusted && workspace.setting && found?.source !== "setting") {
    const cause = `No server runs at the setting \`${SECTION}.path\``;
    return found ? `${cause}, so the one from the ${found.source} is used.` : `${cause}, and ${NOT_FOUND}`;
  }
  return found ? undefined : NOT_FOUND;
}

function allSettings(): object {
  const of = (scope: vscode.Uri | null) => overrides(vscode.workspace.getConfiguration(SECTION, scope));
  const folders = vscode.workspace.workspaceFolders?.map(({ uri }) => [uri.toString(), of(uri)]) ?? [];
  return { settings: of(null), folders: Object.fromEntries(folders) };
}
