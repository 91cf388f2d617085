// Runs the real Salesforce CLI again and again in one Node process, since nine tenths of a command's time go into
// loading its modules. A request is one line of JSON on a Unix socket, and so is its reply.
//
// Usage: node org_cli_server.cjs CLI_FOLDER SOCKET
// CLI_FOLDER has its links resolved, or Node might load a module twice and the wrong copy's cache be cleared.
const fs = require("fs");
const net = require("net");
const path = require("path");
const readline = require("readline");
const { pathToFileURL } = require("url");

const [cliFolder, socketPath] = process.argv.slice(2);
const exit = process.exit.bind(process);
const ownSettings = settingsIn(process.env);
const parent = process.ppid;
let busy = false;

// Some modules read these variables once, as they load.
function settingsIn(environment) {
  const entries = Object.entries(environment).filter(([name]) => /^(SF_|SFDX_|NODE_|FORCE_COLOR$)/.test(name));
  return JSON.stringify(entries.sort());
}

// A new process would know nothing of logins, aliases, settings and projects until it read their files.
function forgetEarlierCommands() {
  const load = (file) => require(path.join(cliFolder, "node_modules/@salesforce", `${file}.js`));
  load("core/lib/stateAggregator/stateAggregator").StateAggregator.instanceMap.clear();
  load("core/lib/config/configAggregator").ConfigAggregator.instances.clear();
  load("core/lib/sfProject").SfProject.clearInstances();
  load("core/lib/util/cache").Cache.instance().clear();
  load("source-deploy-retrieve/lib/src/resolve/forceIgnore").ForceIgnore.findCache.clear();
  load("source-tracking/lib/shared/local/localShadowRepo").ShadowRepo.instanceMap.clear();
  load("source-tracking/lib/shared/remote/remoteSourceTrackingService").RemoteSourceTrackingService.instanceMap.clear();
  delete global.salesforceCoreLifecycle;
  for (const signal of ["SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP"]) process.removeAllListeners(signal);
}

// The list of plugins and commands, which no test changes. The CLI would build it three times for each command.
function loadCommandListOnce() {
  const { Config } = require(path.join(cliFolder, "node_modules/@oclif/core/lib/config"));
  const load = Config.load.bind(Config);
  let loaded;
  Config.load = (options) => (loaded ??= load(options));
}

function capture(stream) {
  const chunks = [];
  stream.write = (chunk, ...rest) => {
    chunks.push(Buffer.from(chunk));
    rest.find((argument) => typeof argument === "function")?.();
    return true;
  };
  return chunks;
}

async function run(request, client) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, request.environment);
  process.chdir(request.folder);
  process.argv = [process.execPath, path.join(cliFolder, "bin/run.js"), ...request.arguments];
  process.exitCode = 0;
  process.exit = (status) => (process.exitCode = status);
  const stdout = capture(process.stdout);
  const stderr = capture(process.stderr);
  forgetEarlierCommands();

  // Stop kills the client. The command must then die half-way too, which only the end of this process can do.
  const die = () => exit(1);
  client.once("close", die);
  function reply(afterwards) {
    const text = (chunks) => Buffer.concat(chunks).toString();
    const result = { status: process.exitCode ?? 0, stdout: text(stdout), stderr: text(stderr) };
    client.off("close", die);
    client.end(JSON.stringify(result), afterwards);
  }
  function crash(error) {
    server.close();
    process.exitCode = 1;
    process.stderr.write(`${error.stack}\n`);
    reply(die);
  }
  process.once("uncaughtException", crash);
  // A command is over when its process would end: when Node has nothing left to wait for.
  server.unref();
  client.unref();
  process.once("beforeExit", () => {
    process.off("uncaughtException", crash);
    server.ref();
    busy = false;
    reply();
  });
  await (await import(pathToFileURL(path.join(cliFolder, "dist/cli.js")))).run();
}

const server = net.createServer((client) => {
  const lines = readline.createInterface({ input: client });
  lines.on("error", () => client.destroy());
  lines.once("line", (line) => {
    const request = JSON.parse(line);
    if (busy || settingsIn(request.environment) !== ownSettings) {
      client.end("null");
    } else {
      busy = true;
      run(request, client);
    }
  });
});

loadCommandListOnce();
process.setMaxListeners(1000);
setInterval(() => process.ppid === parent || exit(1), 1000).unref();
server.listen(socketPath, () => fs.writeSync(1, "ready\n"));
