/** Real VS Code, as code-server in Chromium, with the packaged extension installed and a home folder of its own. */
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import type { TestContext } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { chromium, type Locator, type Page } from "playwright-core";

const PATIENCE_MILLISECONDS = 180_000;
const USER_SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Default Light Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "security.workspace.trust.startupPrompt": "never",
  // Text that is drawn on a canvas cannot be read back.
  "terminal.integrated.gpuAcceleration": "off",
};

export function variable(name: string): string {
  return process.env[name] || assert.fail(`${name} is not set: run \`python tools/vscode.py --browser\``);
}

export async function until(what: string, holds: () => unknown): Promise<void> {
  const deadline = Date.now() + PATIENCE_MILLISECONDS;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `waited in vain for ${what}`);
    await pause(200);
  }
}

export class Home {
  readonly root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "tfleaklint-")));

  path(name: string): string {
    return path.join(this.root, name);
  }

  read(name: string): string {
    return fs.readFileSync(this.path(name), "utf8");
  }

  /** A file that starts with `#!` can be run. Anything but a string is written as JSON. */
  write(files: Record<string, string | object>): void {
    for (const [name, content] of Object.entries(files)) {
      const text = typeof content === "string" ? content : JSON.stringify(content, null, 1);
      fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
      fs.writeFileSync(this.path(name), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
    }
  }

  /** Links the commands into a folder, as `uv tool install` and pipx do. */
  installCommands(folder: string): void {
    fs.mkdirSync(this.path(folder), { recursive: true });
    for (const name of ["tfleaklint", "tfleaklint-lsp"]) {
      fs.symlinkSync(path.join(variable("TFLEAKLINT_BIN"), name), this.path(`${folder}/${name}`));
    }
  }

  /** What the extension has written to its log. */
  log(): string {
    const names = fs.readdirSync(this.path("data/logs"), { recursive: true, encoding: "utf8" });
    return names.flatMap((name) => (name.endsWith("/tfleaklint.log") ? this.read(`data/logs/${name}`) : [])).join("");
  }
}

export class Workbench {
  private constructor(readonly page: Page) {}

  /** Opens a folder or a workspace file of the home folder. Everything ends, and is deleted, with the test. */
  static async open(context: TestContext, home: Home, name: string, { trusted = true } = {}): Promise<Workbench> {
    assert.deepEqual(Object.keys(os.networkInterfaces()), ["lo"], "code-server must have no network but a loopback");
    const program = variable("CODE_SERVER");
    const env = {
      HOME: home.root,
      PATH: `${path.dirname(program)}:/usr/bin:/bin`,
      SHELL: "/bin/sh",
      LANG: "C.UTF-8",
      EXTENSIONS_GALLERY: "{}",
    };
    const folders = ["--user-data-dir", home.path("data"), "--extensions-dir", home.path("extensions")];
    home.write({ "data/User/settings.json": USER_SETTINGS });
    execFileSync(program, [...folders, "--install-extension", path.resolve("tfleaklint.vsix")], { env });
    const flags = ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-telemetry", "--disable-update-check"];
    const server = spawn(program, [...folders, ...flags, ...(trusted ? ["--disable-workspace-trust"] : [])], {
      env,
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    });
    let output = "";
    server.stdout.on("data", (chunk) => (output += chunk));
    context.after(async () => {
      process.kill(-server.pid!, "SIGKILL");
      await once(server, "exit");
      fs.rmSync(home.root, { recursive: true, maxRetries: 5 });
    });
    const browser = await chromium.launch({ executablePath: variable("CHROMIUM") });
    context.after(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
    page.setDefaultTimeout(PATIENCE_MILLISECONDS);
    const address = () => output.match(/listening on (http:\S+)/)?.[1];
    await until("code-server to listen", address);
    await page.goto(`${address()}?${name.endsWith(".code-workspace") ? "workspace" : "folder"}=${home.path(name)}`);
    await page.locator(".explorer-item").first().waitFor();
    return new Workbench(page);
  }

  get squiggles(): Locator {
    return this.page.locator(".squiggly-error").filter({ visible: true });
  }

  /** Clicks through the Explorer. */
  async openFile(...names: string[]): Promise<void> {
    for (const name of names) {
      await this.page.getByRole("treeitem", { name, exact: true }).first().click();
    }
    await this.page.locator(".tab.active", { hasText: names.at(-1) }).waitFor();
  }

  async palette(text: string): Promise<void> {
    await this.page.locator(".command-center").click();
    await this.page.locator(".quick-input-box input").fill(`>${text}`);
  }

  async command(title: string): Promise<void> {
    await this.palette(title);
    await this.page.locator(".quick-input-list .label-name").getByText(title, { exact: true }).first().click();
  }

  async pointAtFinding(): Promise<void> {
    const box = (await this.squiggles.first().boundingBox())!;
    await this.page.mouse.move(box.x + 5, box.y + box.height / 2, { steps: 3 });
  }

  async quickFixMenu(): Promise<Locator> {
    await this.pointAtFinding();
    await this.page.mouse.down();
    await this.page.mouse.up();
    await this.page.keyboard.press("Control+Period");
    const menu = this.page.locator(".action-widget");
    await menu.getByText("add noqa").waitFor();
    return menu;
  }

  /** The menu opens on the preferred fix. */
  async quickFix(): Promise<void> {
    await this.quickFixMenu();
    await this.page.keyboard.press("Enter");
  }

  async findings(count: number): Promise<void> {
    await until(`${count} findings`, async () => (await this.squiggles.count()) === count);
  }
}
