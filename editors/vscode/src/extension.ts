import * as vscode from "vscode";
import { confirm, fixAll } from "./commands";
import { Interpreters } from "./python";
import { Server } from "./server";
import { SECTION } from "./settings";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel(SECTION, { log: true });
  const interpreters = new Interpreters(log);
  const server = (running = new Server(interpreters, log));
  const refresh = () => server.refresh();
  context.subscriptions.push(
    log,
    interpreters,
    interpreters.onDidChange(refresh),
    vscode.extensions.onDidChange(refresh),
    vscode.workspace.onDidGrantWorkspaceTrust(refresh),
    vscode.workspace.onDidChangeWorkspaceFolders(() => server.sendSettings().then(refresh)),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration(`${SECTION}.path`)) {
        void refresh();
      }
      if (change.affectsConfiguration(SECTION)) {
        void server.sendSettings();
      }
    }),
    vscode.commands.registerCommand("tfleaklint.fixAll", () => fixAll(server)),
    vscode.commands.registerCommand("tfleaklint.confirm", () => confirm(server, interpreters)),
    vscode.commands.registerCommand("tfleaklint.restart", () => server.restart()),
    vscode.commands.registerCommand("tfleaklint.showLog", () => log.show()),
  );
  void refresh();
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}
