"""The same three tests for each real runner.

`flaky` fails the first time that it runs, `steady` never does, and `last` fails if the file `broken` exists. Each adds
its name to `ran.txt`, outside the project.
`last` is placed where a runner that stops at the first failure does not reach it.
"""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

DEBIAN_JARS = Path("/usr/share/maven-repo")


class Project(NamedTuple):
    command: list[str]
    """Runs all three tests."""
    stopping: list[str]
    """Stops at the first failure."""
    files: dict[str, str]
    flaky: str
    """The name of that test, as the runner's log spells it."""

    def write(self, folder):
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text.replace("ROOT", str(folder)))


_PYTEST = """
import pathlib, pytest

def ran(name):
    with open("ROOT/../ran.txt", "a") as out:
        print(name, file=out)
    return pathlib.Path("ROOT/../ran.txt").read_text().split().count(name)

@pytest.mark.parametrize("case", ["a b; $(touch injected)"])
def test_flaky(case):
    assert ran("flaky") > 1, "the queue was drained twice"

def test_steady():
    ran("steady")

def test_last():
    ran("last")
    assert not pathlib.Path("broken").exists(), "the total is wrong"
"""

_GO = """package queue

import ("os"; "strings"; "testing")

func ran(name string) int {
	before, _ := os.ReadFile("ROOT/../ran.txt")
	os.WriteFile("ROOT/../ran.txt", append(before, name+"\\n"...), 0o644)
	return strings.Count(string(before), name) + 1
}

func TestFlaky(t *testing.T) {
	t.Run("a (b)", func(t *testing.T) {
		if ran("flaky") == 1 { t.Fatal("the queue was drained twice") }
	})
}

func TestFlakyNot(t *testing.T) { ran("steady") }

func TestLast(t *testing.T) {
	ran("last")
	if _, missing := os.Stat("broken"); missing == nil { t.Fatal("the total is wrong") }
}
"""

_JS_RAN = """
const fs = process.getBuiltinModule("fs");
const ran = (name) => {
  fs.appendFileSync("ROOT/../ran.txt", name + "\\n");
  return fs.readFileSync("ROOT/../ran.txt", "utf8").split(name).length - 1;
};
"""
_JS_FILES = {
    "package.json": "{}",
    "src/a.test.js": _JS_RAN
    + """
describe("queue", () => {
  test("drains (a|b) $(touch injected)", () => {
    if (ran("flaky") === 1) throw new Error("the queue was drained twice");
  });
  test("drains (a|b) $(touch injected) slowly", () => { ran("steady"); });
});
""",
    "src/z.test.js": _JS_RAN
    + 'test("adds", () => { ran("last"); if (fs.existsSync("broken")) throw new Error("the total is wrong"); });',
}

_JAVA = """package shop;

import java.nio.file.*;
import org.junit.*;

@FixMethodOrder(org.junit.runners.MethodSorters.NAME_ASCENDING)
public class %s {
    static long ran(String name) throws Exception {
        Files.writeString(Path.of("ROOT/../ran.txt"), name + "\\n", StandardOpenOption.APPEND);
        return Files.readAllLines(Path.of("ROOT/../ran.txt")).stream().filter(name::equals).count();
    }
%s
}
"""
_JAVA_FIRST = """
    @Test public void drains() throws Exception { Assert.assertTrue("the queue was drained twice", ran("flaky") > 1); }
    @Test public void drainsSlowly() throws Exception { ran("steady"); }
"""
_JAVA_LAST = """
    @Test public void adds() throws Exception {
        ran("last");
        Assert.assertFalse("the total is wrong", Files.exists(Path.of("ROOT/broken")));
    }
"""
_JAVA_FILES = {
    "queue/src/test/java/shop/QueueTest.java": _JAVA % ("QueueTest", _JAVA_FIRST),
    "total/src/test/java/shop/TotalTest.java": _JAVA % ("TotalTest", _JAVA_LAST),
}
_COORDINATES = "<groupId>shop</groupId><artifactId>%s</artifactId><version>1</version>"
_MODULE = f"<project><modelVersion>4.0.0</modelVersion><parent>{_COORDINATES % 'all'}</parent>%s</project>"


def _maven_plugin(name):
    """At the version that Debian has, since nothing is downloaded."""
    found = sorted((DEBIAN_JARS / "org/apache/maven/plugins" / name).glob("[0-9]*.*.*"))
    return f"<plugin><artifactId>{name}</artifactId><version>{found[-1].name}</version></plugin>" if found else ""


_POM = f"""<project><modelVersion>4.0.0</modelVersion>{_COORDINATES % "all"}<packaging>pom</packaging>
<modules><module>queue</module><module>total</module></modules>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies>
<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies>
<build><plugins>
{"".join(_maven_plugin(f"maven-{name}-plugin") for name in ("resources", "compiler", "surefire"))}
</plugins></build></project>"""
_MAVEN = ["mvn", "--offline", "--batch-mode", f"-Dmaven.repo.local={DEBIAN_JARS}", "-DforkCount=0", "test"]

_GRADLE_BUILD = """
plugins { id "java" }
dependencies { testImplementation files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar") }
"""
# The daemon saves a start for each rerun, and ends by itself soon after.
_GRADLE = ["gradle", "--offline", "-Dorg.gradle.daemon.idletimeout=10000", "check"]

_RUST_RAN = """
fn ran(name: &str) -> usize {
    use std::io::Write;
    let mut file = std::fs::OpenOptions::new().append(true).open("ROOT/../ran.txt").unwrap();
    file.write_all(format!("{name}\\n").as_bytes()).unwrap();
    std::fs::read_to_string("ROOT/../ran.txt").unwrap().matches(name).count()
}
"""
_RUST_FILES = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "src/lib.rs": f"""#[cfg(test)]
mod queue {{ {_RUST_RAN}
    #[test] fn drains() {{ assert!(ran("flaky") > 1, "the queue was drained twice"); }}
    #[test] fn drains_slowly() {{ ran("steady"); }}
}}""",
    "tests/total.rs": _RUST_RAN
    + '#[test] fn adds() { ran("last"); assert!(!std::path::Path::new("broken").exists(), "the total is wrong"); }',
}

_RSPEC = """
def ran(name)
  File.write("ROOT/../ran.txt", "#{name}\\n", mode: "a")
  File.read("ROOT/../ran.txt").split.count(name)
end

RSpec.describe "The queue" do
  it("drains") { expect(ran("flaky")).to be > 1 }
  it("drains slowly") { ran("steady") }
  it "adds" do
    ran("last")
    raise "the total is wrong" if File.exist?("broken")
  end
end
"""

_CTEST = """
add_test(queue.drains sh -c "echo flaky >> ROOT/../ran.txt; test $(grep -c flaky ROOT/../ran.txt) -gt 1")
add_test(queue.drains_slowly sh -c "echo steady >> ROOT/../ran.txt")
add_test(total.adds sh -c "echo last >> ROOT/../ran.txt; test ! -e broken")
"""

_GTEST = """
#include <fstream>
#include <gtest/gtest.h>

int ran(std::string name) {
  std::ofstream("ROOT/../ran.txt", std::ios::app) << name << "\\n";
  std::ifstream all("ROOT/../ran.txt");
  int count = 0;
  for (std::string word; all >> word;) count += word == name;
  return count;
}

TEST(Queue, Drains) { EXPECT_GT(ran("flaky"), 1); }
TEST(Queue, DrainsSlowly) { ran("steady"); }
TEST(Total, Adds) { ran("last"); EXPECT_FALSE(std::ifstream("broken").good()); }
"""

_JEST = ["jest", "--runInBand", "src"]
_VITEST = ["vitest", "run", "--globals", "--no-file-parallelism", "--no-cache", "src"]
_PLAYWRIGHT = ["playwright", "test", "--workers=1"]
_PLAYWRIGHT_FILES = {
    name: 'const { test } = require("@playwright/test"); const describe = test.describe;' + text
    for name, text in _JS_FILES.items()
    if name.endswith(".js")
} | {"playwright.config.js": 'module.exports = { testDir: "src", projects: [{ name: "plain" }] };'}
_TITLE = "drains (a|b) $(touch injected)"

PROJECTS = {
    "pytest": Project(
        ["pytest", "tests"],
        ["pytest", "-xq", "tests"],
        {"tests/test_queue.py": _PYTEST},
        "tests/test_queue.py::test_flaky[a b; $(touch injected)]",
    ),
    "go": Project(
        ["go", "test", "./..."],
        ["go", "test", "-failfast", "./..."],
        {"go.mod": "module example.com/queue\n\ngo 1.18\n", "queue_test.go": _GO},
        "example.com/queue :: TestFlaky/a_(b)",
    ),
    "jest": Project(_JEST, [*_JEST, "--bail"], _JS_FILES, f"src/a.test.js :: queue › {_TITLE}"),
    "vitest": Project(_VITEST, [*_VITEST, "--bail", "1"], _JS_FILES, f"src/a.test.js > queue > {_TITLE}"),
    "playwright": Project(
        _PLAYWRIGHT, [*_PLAYWRIGHT, "-x"], _PLAYWRIGHT_FILES, f"[plain] › src/a.test.js › queue › {_TITLE}"
    ),
    "maven": Project(
        [*_MAVEN, "--fail-at-end"],
        _MAVEN,
        _JAVA_FILES
        | {"pom.xml": _POM}
        | {f"{name}/pom.xml": _MODULE % f"<artifactId>{name}</artifactId>" for name in ("queue", "total")},
        "shop.QueueTest.drains",
    ),
    "gradle": Project(
        [*_GRADLE, "--continue"],
        _GRADLE,
        _JAVA_FILES
        | {"settings.gradle": 'include "queue", "total"'}
        | {f"{name}/build.gradle": _GRADLE_BUILD for name in ("queue", "total")},
        "QueueTest > drains",
    ),
    "cargo": Project(["cargo", "test", "--no-fail-fast"], ["cargo", "test"], _RUST_FILES, "queue::drains"),
    "nextest": Project(
        ["cargo", "nextest", "run", "--no-fail-fast"],
        ["cargo", "nextest", "run", "-j1"],
        _RUST_FILES,
        "shop :: queue::drains",
    ),
    "rspec": Project(
        ["rspec", "spec"], ["rspec", "--fail-fast", "spec"], {"spec/queue_spec.rb": _RSPEC}, "The queue drains"
    ),
    "ctest": Project(["ctest"], ["ctest", "--stop-on-failure"], {"CTestTestfile.cmake": _CTEST}, "queue.drains"),
    "gtest": Project(["./suite"], ["./suite", "--gtest_fail_fast"], {"suite.cc": _GTEST}, "Queue.Drains"),
}
_NEEDED = {
    "maven": ["mvn", DEBIAN_JARS / "org/apache/maven/plugins/maven-surefire-plugin", DEBIAN_JARS / "junit"],
    "gradle": ["gradle", DEBIAN_JARS / "junit"],
    "nextest": ["cargo", "cargo-nextest"],
    "gtest": ["g++", Path("/usr/include/gtest")],
}


def project_for(name):
    """Writes it into the working directory, or skips the test."""
    project = PROJECTS[name]
    for need in _NEEDED.get(name, project.command[:1]):
        if not (need.exists() if isinstance(need, Path) else shutil.which(need)):
            pytest.skip(f"{need} is not installed")
    project.write(Path.cwd())
    if name == "gtest":
        subprocess.run(["g++", "suite.cc", "-o", "suite", "-lgtest", "-lgtest_main"], check=True)
    if name == "playwright":
        Path("node_modules").symlink_to(Path(shutil.which("playwright")).parents[1])
    return project
