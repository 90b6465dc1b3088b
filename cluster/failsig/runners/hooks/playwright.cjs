// Playwright's side of `failsig run`: a reporter that runs beside the project's own.
const fs = require("fs");
const path = require("path");

module.exports = class {
  printsToStdio() {
    return false;
  }

  onBegin(config, suite) {
    this.suite = suite;
    // The console names a file from the folder of the configuration.
    this.folder = config.configFile ? path.dirname(config.configFile) : process.cwd();
  }

  onError(error) {
    // Its stop at a limit of failures comes as an error too.
    if (!/Testing stopped early/.test(error.message)) this.otherError = "Playwright reports an error outside the tests";
  }

  onEnd() {
    const write = (event) => fs.appendFileSync(process.env.FAILSIG_EVENTS, JSON.stringify(event) + "\n");
    for (const test of this.suite ? this.suite.allTests() : []) {
      const [, project, , ...titles] = test.titlePath();
      const file = path.relative(this.folder, test.location.file).replaceAll(path.sep, "/");
      const status = { unexpected: "failed", skipped: "skipped" }[test.outcome()] || "passed";
      const errors = status === "failed" ? test.results.at(-1).errors.map((error) => [error.message || "", ""]) : [];
      const name = [...(project ? [`[${project}]`] : []), file, ...titles].join(" › ");
      write({ test: name, status, errors });
    }
    write({ other_error: this.otherError || "" });
  }
};
