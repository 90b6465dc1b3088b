// Every Node that a wrapper starts loads this. One that is a test runner hands its command over to failsig.
const interceptor = process.env.FAILSIG_INTERCEPTOR;
const isRunner = /[/\\](?:jest(?:\.js)?|vitest(?:\.mjs)?|playwright)$/.test(process.argv[1] || "");

if (interceptor && isRunner && !process.send && require("worker_threads").isMainThread) {
  const words = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  process.exit(require("child_process").spawnSync(interceptor, words, { stdio: "inherit" }).status ?? 1);
}
