import assert from "node:assert/strict";
import * as fs from "node:fs";
import { test } from "node:test";
import { Home, until, variable, Workbench } from "./workbench";

const SETUP = "import tensorflow as tf\n\nx = tf.constant(1)\ny = tf.constant(2)\nsess = tf.Session()\n";
const LOOP = "while True:\n    print(sess.run(x + y))\n";
const FIXED_LOOP = "x_plus_y = x + y\nwhile True:\n    print(sess.run(x_plus_y))\n";
const HELPER = "import tensorflow as tf\n\n\ndef double(t):\n    return tf.multiply(t, 2)\n";
const CALLER = `from helper import double\n${SETUP}while True:\n    z = double(x)\n    sess.run(z)\n`;

function notebook(...code: string[]): object {
  const cells = code.map((source) => ({ cell_type: "code", execution_count: null, metadata: {}, outputs: [], source }));
  const title = { cell_type: "markdown", metadata: {}, source: "# An experiment" };
  return { cells: [title, ...cells], metadata: { language_info: { name: "python" } }, nbformat: 4, nbformat_minor: 4 };
}

function lastCell(home: Home, name: string): string {
  return [JSON.parse(home.read(name) || "{}").cells?.at(-1).source].flat().join("");
}

/** Microsoft's extension is only on the marketplace. This one has its API, and selects the Python that a file names. */
function standInForPythonExtension(home: Home): void {
  const manifest = { publisher: "ms-python", name: "python", version: "1.0.0", engines: { vscode: "^1.91.0" } };
  home.write({
    "extensions/ms-python.python-1.0.0/package.json": { ...manifest, main: "main.js", activationEvents: [] },
    "extensions/ms-python.python-1.0.0/main.js": `
      const fs = require("fs"), vscode = require("vscode"), choice = ${JSON.stringify(home.path("selected"))};
      exports.activate = () => {
        const changes = new vscode.EventEmitter();
        fs.watch(choice, () => changes.fire());
        return { environments: {
          getActiveEnvironmentPath: () => ({ path: fs.readFileSync(choice, "utf8") }),
          resolveEnvironment: async ({ path }) => ({ executable: { uri: vscode.Uri.file(path) } }),
          onDidChangeActiveEnvironmentPath: changes.event,
        } };
      };`,
  });
}

test("in a trusted folder", async (context) => {
  const home = new Home();
  home.write({
    selected: variable("TENSORFLOW_PYTHON"),
    "project/.vscode/settings.json": {},
    "project/train.py": SETUP + LOOP,
    "project/endless.py": SETUP + LOOP,
    "project/helper.py": HELPER,
    "project/agent.py": CALLER,
    "project/lab.ipynb": notebook(SETUP.trimEnd(), LOOP.trimEnd()),
    "project/whole.ipynb": notebook(SETUP.trimEnd(), LOOP.trimEnd()),
    "project/saved.ipynb": notebook(SETUP.trimEnd(), LOOP.trimEnd()),
    "project/saved.py": SETUP + LOOP,
    "project/whole.py": SETUP + LOOP,
  });
  standInForPythonExtension(home);
  const code = await Workbench.open(context, home, "project");
  const { page } = code;
  const step = (name: string, body: () => Promise<void>) =>
    context.test(name, () =>
      body().catch(async (error) => {
        await page.screenshot({ path: `build/${name.replace(/\W+/g, "-")}.png` });
        throw error;
      }),
    );
  const save = async (name: string) => {
    await code.command("File: Save");
    const [text, fixed] = name.endsWith(".py")
      ? [() => home.read(`project/${name}`), SETUP + FIXED_LOOP]
      : [() => lastCell(home, `project/${name}`), FIXED_LOOP.trimEnd()];
    await until(`${name} to be saved`, () => text().includes("x_plus_y"));
    assert.equal(text(), fixed);
  };

  await step("with no server, one message says what to run", async () => {
    await code.openFile("train.py");
    const messages = page.locator(".notification-list-item", { hasText: "tfleaklint" });
    await messages.getByText("uv tool install").waitFor();
    await code.openFile("helper.py");
    assert.equal(await messages.count(), 1);
    home.installCommands(".local/bin");
    await messages.getByRole("button", { name: "Look Again" }).click();
    await until("the server to start", () => home.log().includes("from the tool folder"));
  });

  await step("a hover shows the trail and the rule's page", async () => {
    await code.openFile("agent.py");
    await code.findings(1);
    await code.pointAtFinding();
    await page.locator(".monaco-hover").getByText("helper.py(5, 12)").waitFor();
    await page.locator(".monaco-hover").getByRole("heading", { name: "TFL103" }).waitFor();
    if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
  });

  for (const name of ["train.py", "lab.ipynb"]) {
    await step(`a finding and its quick fix in ${name}`, async () => {
      await code.openFile(name);
      await code.findings(1);
      await code.quickFix();
      await code.findings(0);
      await save(name);
    });
  }

  for (const name of ["whole.py", "whole.ipynb"]) {
    await step(`fix all in ${name}`, async () => {
      await code.openFile(name);
      await code.findings(1);
      await code.command("tfleaklint: Fix All in This File");
      await code.findings(0);
      await save(name);
    });
  }

  await step("a change of settings takes effect", async () => {
    await code.openFile("saved.py");
    await code.findings(1);
    home.write({ "project/.vscode/settings.json": { "tfleaklint.ignore": ["op-in-fetch"] } });
    await code.findings(0);
    home.write({
      "project/.vscode/settings.json": {
        "tfleaklint.tfVersion": "1.15",
        "editor.codeActionsOnSave": { "source.fixAll.tfleaklint": "explicit" },
        "notebook.codeActionsOnSave": { "source.fixAll.tfleaklint": "explicit" },
      },
    });
    await code.findings(1);
  });

  for (const name of ["saved.py", "saved.ipynb"]) {
    await step(`fix on saving ${name}`, async () => {
      await code.openFile(name);
      await code.findings(1);
      await save(name);
    });
  }

  await step("the confirm command uses the selected interpreter", async () => {
    await code.openFile("endless.py");
    await code.command("tfleaklint: Run This File to Confirm Its Leaks");
    await page.locator(".xterm-rows").getByText("1 confirmed").waitFor();
  });

  await step("selecting an interpreter that has a server changes to it", async () => {
    home.installCommands("other/bin");
    home.write({ selected: home.path("other/bin/python") });
    await until("the other server", () => /other\/bin\/tfleaklint-lsp.*from the selected interpreter/.test(home.log()));
    await code.findings(1);
  });

  await step("the path setting comes before that", async () => {
    home.installCommands("named/bin");
    home.write({ "project/.vscode/settings.json": { "tfleaklint.path": "~/named" } });
    await until("the named server", () => /named\/bin\/tfleaklint-lsp.*from the setting/.test(home.log()));
    await code.findings(1);
  });
});

test("a second folder is a project, with settings of its own", async (context) => {
  const home = new Home();
  home.installCommands(".local/bin");
  home.write({
    "both.code-workspace": { folders: [{ path: "first" }, { path: "second" }], settings: { "tfleaklint.ignore": ["TFL103"] } },
    "first/notes.txt": "",
    "second/.vscode/settings.json": { "tfleaklint.ignore": [] },
    "second/helper.py": HELPER,
    "second/jobs/agent.py": CALLER,
  });
  const code = await Workbench.open(context, home, "both.code-workspace");
  await code.openFile("jobs", "agent.py");
  await code.findings(1);
});

test("an untrusted folder is checked, and runs nothing of its own until it is trusted", async (context) => {
  const home = new Home();
  const telltale = `#!/bin/sh\ntouch '${home.path("ran")}'\nexec '${variable("TFLEAKLINT_BIN")}/tfleaklint-lsp' "$@"\n`;
  home.installCommands(".local/bin");
  home.write({
    "project/.vscode/settings.json": { "tfleaklint.path": home.path("elsewhere/server") },
    "elsewhere/server": telltale,
    "project/.venv/bin/tfleaklint-lsp": telltale,
    "project/train.py": SETUP + LOOP,
  });
  const code = await Workbench.open(context, home, "project", { trusted: false });
  await code.openFile("train.py");
  await code.findings(1);
  await code.palette("tfleaklint: ");
  const listed = code.page.locator(".quick-input-list");
  await listed.getByText("Restart the Server").waitFor();
  assert.equal(await listed.getByText("Confirm Its Leaks").count(), 0);
  assert.ok(!fs.existsSync(home.path("ran")));
  await code.page.keyboard.press("Escape");
  await code.command("Workspaces: Manage Workspace Trust");
  await code.page.locator(".workspace-trust-editor").getByRole("button", { name: /^Trust\b/ }).first().click();
  await until("the workspace's own server", () => fs.existsSync(home.path("ran")));
});
