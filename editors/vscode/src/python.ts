/** The interpreter that is selected in Microsoft's Python extension, which need not be installed. */
import * as vscode from "vscode";

/** The part of that extension's API that is used here. */
interface Environments {
  getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
  resolveEnvironment(environment: { path: string }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
  onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
}

const PATIENCE_MILLISECONDS = 10_000;

export class Interpreters implements vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;
  private subscription?: vscode.Disposable;

  constructor(private readonly log: vscode.LogOutputChannel) {}

  /** None in an untrusted workspace, whose settings and folders could have made the choice. */
  async selected(resource?: vscode.Uri): Promise<string | undefined> {
    if (!vscode.workspace.isTrusted) {
      return undefined;
    }
    const answer = this.ask(resource).catch((error) => {
      this.log.warn(`The Python extension did not name an interpreter: ${error}`);
      return undefined;
    });
    let timer: NodeJS.Timeout | undefined;
    const tooLate = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => {
        void answer.then((late) => late && this.changes.fire());
        resolve(undefined);
      }, PATIENCE_MILLISECONDS);
    });
    return Promise.race([answer, tooLate]).finally(() => clearTimeout(timer));
  }

  private async ask(resource?: vscode.Uri): Promise<string | undefined> {
    const extension = vscode.extensions.getExtension<{ environments: Environments }>("ms-python.python");
    if (!extension) {
      return undefined;
    }
    const { environments } = await extension.activate();
    this.subscription ??= environments.onDidChangeActiveEnvironmentPath(() => this.changes.fire());
    // The active path may be an environment's folder, or just "python".
    const resolved = await environments.resolveEnvironment(environments.getActiveEnvironmentPath(resource));
    return resolved?.executable.uri?.fsPath;
  }

  dispose(): void {
    this.subscription?.dispose();
    this.changes.dispose();
  }
}
