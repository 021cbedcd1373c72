/** The commands that act on the current script or notebook. */
import * as path from "node:path";
import * as vscode from "vscode";
import { environmentIn } from "./locate";
import type { Interpreters } from "./python";
import type { Server } from "./server";
import { flags, overrides, SECTION } from "./settings";

const FIX_ALL = vscode.CodeActionKind.SourceFixAll.append(SECTION);

interface Current {
  file: vscode.TextDocument | vscode.NotebookDocument;
  /** The script itself, or one of the notebook's Python cells. */
  code: vscode.TextDocument;
}

function current(): Current | undefined {
  const isPython = (document: vscode.TextDocument) => document.languageId === "python";
  const notebook = vscode.window.activeNotebookEditor?.notebook;
  const script = vscode.window.activeTextEditor?.document;
  const code = (notebook?.getCells().map((cell) => cell.document) ?? (script ? [script] : [])).find(isPython);
  if (!code) {
    void vscode.window.showInformationMessage("tfleaklint: open a Python script or notebook first.");
  }
  return code && { file: notebook ?? code, code };
}

export async function fixAll(server: Server): Promise<void> {
  const code = current()?.code;
  if (!code || !(await server.installed())) {
    return;
  }
  const [action] = await vscode.commands.executeCommand<vscode.CodeAction[]>(
    "vscode.executeCodeActionProvider",
    code.uri,
    new vscode.Range(0, 0, 0, 0),
    FIX_ALL.value,
  );
  if (action?.edit) {
    await vscode.workspace.applyEdit(action.edit);
  } else {
    vscode.window.setStatusBarMessage("tfleaklint: nothing here has a safe fix", 5000);
  }
}

/** Runs in a task's terminal, where the user sees the verdicts and can stop it. No shell reads the arguments. */
export async function confirm(server: Server, interpreters: Interpreters): Promise<void> {
  // The manifest hides the command from the palette, but another extension can still call it.
  if (!vscode.workspace.isTrusted) {
    void vscode.window.showWarningMessage("tfleaklint: confirming runs the program, so the workspace must be trusted.");
    return;
  }
  const file = current()?.file;
  const installation = file && (await server.installed());
  if (!file || !installation) {
    return;
  }
  if (file.uri.scheme !== "file" || (file.isDirty && !(await file.save()))) {
    void vscode.window.showWarningMessage("tfleaklint: save the file first, since it is run from the disk.");
    return;
  }
  const folder = vscode.workspace.getWorkspaceFolder(file.uri);
  const cwd = folder?.uri.fsPath ?? path.dirname(file.uri.fsPath);
  const python = await interpreters.selected(file.uri);
  // An active environment gives way to the project's `python` setting, as the selected interpreter does not.
  const environment = python ? undefined : environmentIn(cwd);
  const configuration = vscode.workspace.getConfiguration(SECTION, file.uri);
  const args = [
    "--confirm",
    ...(python ? [`--python=${python}`] : []),
    ...flags(overrides(configuration)),
    ...configuration.get<string[]>("confirmArguments", []),
    file.uri.fsPath,
  ];
  const task = new vscode.Task(
    { type: SECTION, file: file.uri.fsPath },
    folder ?? vscode.TaskScope.Workspace,
    `confirm ${path.basename(file.uri.fsPath)}`,
    SECTION,
    new vscode.ProcessExecution(installation.command, args, { cwd, env: environment ? { VIRTUAL_ENV: environment } : {} }),
    [],
  );
  task.presentationOptions = { clear: true };
  await vscode.tasks.executeTask(task);
}
