// Every Node that a wrapper starts loads this. One that is a test runner hands its command over to failsig.
const handover = process.env.FAILSIG_HANDOVER;
const isRunner = /[/\\](?:jest(?:\.js)?|vitest(?:\.mjs)?|playwright)$/.test(process.argv[1] || "");

if (handover && isRunner && !process.send && require("worker_threads").isMainThread) {
  const words = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  process.exit(require("child_process").spawnSync(handover, words, { stdio: "inherit" }).status ?? 1);
}
