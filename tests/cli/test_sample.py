import json
import subprocess
import sys

from histories import ROOT, SAMPLE, contents


def test_the_sample_is_what_its_generator_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "training" / "make_sample.py", tmp_path], check=True)
    assert contents(tmp_path) == contents(SAMPLE), "run: python training/make_sample.py"


def test_the_sample_is_small_and_points_only_at_example_com():
    assert sum(map(len, contents(SAMPLE).values())) < 420_000
    jobs = [json.loads(line) for path in SAMPLE.glob("*.jsonl") for line in path.read_text().splitlines()]
    assert {job["html_url"].split("/")[2] for job in jobs if "html_url" in job} == {"ci.example.com"}
    assert {job["authorEmail"].split("@")[1] for job in jobs} == {"example.com"}
    assert all((SAMPLE / job["log_path"]).is_file() for job in jobs if "log_path" in job)


def test_datasets_holds_no_importable_code():
    assert list((ROOT / "datasets").rglob("*.py")) == []
