"""Answers as GitHub's REST API does, for one repository, with logs and artifacts on a second server."""

from datetime import datetime, timedelta

from standin_github_repository import NOT_FOUND, REPO_ID, TOKEN, RepositoryStandIn, hours_ago, sha_of, stamp
from standin_server import Answer, StandIn, zipped

__all__ = ["REPO_ID", "TOKEN", "GitHubStandIn", "hours_ago", "job_log", "sha_of", "stamp"]

FORK = {"id": 2, "full_name": "ann/app"}
HANG = "Waiting for the lock on the cart's database"
TIME_LIMIT = "The job has exceeded the maximum execution time of 30m0s"
LOST_RUNNER = "The self-hosted runner lost communication with the server. Verify the machine is running."

_SEARCH_FILTERS = {"branch": "head_branch", "head_sha": "head_sha", "event": "event", "status": "conclusion"}
_SEARCH_CAP = 1000
_CONCLUSIONS = {"success": "success", "cancelled": "cancelled", "skipped": "skipped", "queued": None}
_CONCLUSIONS |= {"timeout": "cancelled", "skipped last": "skipped"}


def job_log(error):
    """A line in pytest's form comes with pytest's tally."""
    tally = ["=========== 1 failed, 41 passed in 12.34s ==========="] if error.startswith("FAILED ") else []
    return _stamped([error, *tally, "##[error]Process completed with exit code 1."])


def _stamped(output):
    lines = ["##[group]Run make test", "##[endgroup]", *output]
    return "".join(f"2026-03-01T10:00:00.0000000Z {line}\n" for line in lines).encode()


class GitHubStandIn(RepositoryStandIn):
    def __init__(self, repo="octo/app"):
        super().__init__(repo)
        self.log_host = StandIn()
        self.runs, self.artifacts, self.dispatched = [], [], []
        self.jobs, self.annotations = {}, {}
        self.passing_output = ["42 tests passed"]
        self.largest_page_of_jobs = 100
        """A larger page of a run with more jobs than this is answered with 502."""
        self.workflows = {}
        self._unlisted_runs = []

    def __enter__(self):
        self.log_host.__enter__()
        return super().__enter__()

    def __exit__(self, *_):
        self.log_host.__exit__()
        super().__exit__()

    def add_run(self, commit, outcomes, age=1.0, pull=None, workflow="CI", run_name=None, **fields):
        """`outcomes` maps a job's name to its log's error line, or to one of these words.

        success, cancelled, queued; skipped, for a job whose `if` is false from the start; skipped last, for one that
        `needs` the others; timeout, for a job over its time limit; lost, for one whose runner died.
        """
        own = {"id": REPO_ID, "full_name": self.repo}
        run_id = next(self._ids)
        run = {
            "id": run_id,
            "name": run_name or workflow,
            "display_title": run_name or f"The title of {commit}",
            "workflow_id": self.workflows.setdefault(workflow, len(self.workflows) + 1),
            "path": f".github/workflows/{workflow.lower()}.yml",
            "event": "pull_request" if pull else "push",
            "head_sha": sha_of(commit),
            "head_branch": pull["head"]["ref"] if pull else "main",
            "repository": own,
            "head_repository": pull["head"]["repo"] if pull else own,
            "pull_requests": [pull] if pull and pull["head"]["repo"] == own and not pull["closed_at"] else [],
            "created_at": stamp(hours_ago(age)),
            "html_url": f"https://github.example/{self.repo}/actions/runs/{run_id}",
            "run_attempt": 0,
        }
        if pull:
            pull["updated_at"] = max(pull["updated_at"], run["created_at"])
        self.runs.append(run)
        self.jobs[run_id] = []
        self.add_attempt(run, outcomes, **fields)
        return run

    def add_attempt(self, run, outcomes, **fields):
        """Jobs that are not named are copied from the attempt before, with new ids and the old times."""
        jobs = self.jobs[run["id"]]
        kept = [job for job in jobs if job["run_attempt"] == run["run_attempt"] and job["name"] not in outcomes]
        run["run_attempt"] += 1
        run.update(fields)
        jobs += [job | {"id": next(self._ids), "run_attempt": run["run_attempt"]} for job in kept]
        self.finish(run, outcomes, **fields)

    def finish(self, run, outcomes, **fields):
        """Set the outcomes of jobs in the current attempt."""
        attempt, jobs = run["run_attempt"], self.jobs[run["id"]]
        jobs[:] = [job for job in jobs if job["run_attempt"] != attempt or job["name"] not in outcomes]
        jobs += [self._job(run, name, outcome) for name, outcome in outcomes.items()]
        ends = {job["conclusion"] for job in jobs if job["run_attempt"] == attempt}
        conclusion = next((end for end in (None, "failure", "cancelled") if end in ends), "success")
        run["updated_at"] = max([run["created_at"], *(job["completed_at"] or "" for job in jobs)])
        run.update({"status": "completed" if conclusion else "in_progress", "conclusion": conclusion} | fields)

    def add_artifact(self, name, files, run=None, age=0.0, **fields):
        """Without a `run`, it is that of an unlisted run of the nightly workflow, which `fields` can change."""
        if run is None:
            run = self.add_run("night", {}, age, **{"workflow": "failsig-nightly", "event": "schedule"} | fields)
            self._unlisted_runs.append(self.runs.pop())
        ids = {"repository_id": REPO_ID, "head_repository_id": run["head_repository"]["id"]}
        artifact = {
            "id": next(self._ids),
            "name": name,
            "expired": False,
            "created_at": stamp(hours_ago(age)),
            "workflow_run": {field: run[field] for field in ("id", "head_branch", "head_sha")} | ids,
            "files": list(files),
        }
        self.artifacts.append(artifact)
        self.log_host.files[f"/{artifact['id']}"] = zipped(files)
        return artifact

    def job_id(self, run, name):
        return [job["id"] for job in self.jobs[run["id"]] if job["name"] == name][-1]

    def _job(self, run, name, outcome):
        job_id = next(self._ids)
        conclusion = _CONCLUSIONS.get(outcome, "failure")
        start = datetime.fromisoformat(run["created_at"]) + timedelta(minutes=2 * run["run_attempt"] - 2)
        minutes = {"timeout": 30, "skipped": 0}.get(outcome, 1)
        if outcome in ("timeout", "lost"):
            message = TIME_LIMIT if outcome == "timeout" else LOST_RUNNER
            self.annotations[job_id] = [{"annotation_level": "failure", "message": message}]
        if outcome == "timeout":
            self.log_host.files[f"/{job_id}"] = _stamped([HANG, "##[error]The operation was canceled."])
        elif conclusion == "failure" and outcome != "lost":
            self.log_host.files[f"/{job_id}"] = job_log(outcome)
        step = {"status": "in_progress"} if outcome == "lost" else {"status": "completed", "conclusion": conclusion}
        return {
            "id": job_id,
            "run_id": run["id"],
            "run_attempt": run["run_attempt"],
            "name": name,
            "workflow_name": run["name"],
            "head_sha": run["head_sha"],
            "head_branch": run["head_branch"],
            "status": "completed" if conclusion else "queued",
            "conclusion": conclusion,
            "started_at": stamp(start),
            "completed_at": conclusion and stamp(start + timedelta(minutes=minutes)),
            "html_url": f"{run['html_url']}/job/{job_id}",
            "steps": [{"name": "Run tests", "number": 3, "conclusion": None} | step],
        }

    def routes(self):
        return {
            r"GET actions/(?:workflows/([^/]+)/)?runs": self._list_runs,
            r"GET actions/runs/(\d+)/jobs": self._list_jobs,
            r"GET actions/jobs/(\d+)/logs": self._redirect_to_log,
            r"GET actions/artifacts/(\d+)/zip": self._redirect_to_log,
            r"GET actions/workflows": self._list_workflows,
            r"POST actions/workflows/([^/]+)/dispatches": self._dispatch,
            r"GET actions/artifacts": self._list_artifacts,
            r"GET actions/runs/(\d+)": self._get_run,
            r"GET actions/jobs/(\d+)": self._get_job,
            r"GET check-runs/(\d+)/annotations": self._list_annotations,
            r"POST actions/runs/(\d+)/rerun-failed-jobs": self._rerun_failed,
            r"POST actions/jobs/(\d+)/rerun": self._rerun_job,
        } | super().routes()

    def _list_runs(self, request, workflow):
        query = request.query
        low, _, high = query.get("created", "").removeprefix(">=").partition("..")
        runs = [run for run in self.runs if low <= run["created_at"] <= (high or "9")]
        for name in query.keys() & _SEARCH_FILTERS.keys():
            runs = [run for run in runs if run[_SEARCH_FILTERS[name]] == query[name]]
        if workflow:
            runs = [run for run in runs if workflow in (str(run["workflow_id"]), run["path"].rpartition("/")[2])]
        runs.sort(key=lambda run: (run["created_at"], run["id"]), reverse=True)
        searching = query.keys() & {"created", *_SEARCH_FILTERS}
        return self.page(request, runs[:_SEARCH_CAP] if searching else runs, "workflow_runs", len(runs))

    def _list_workflows(self, request):
        return self.page(request, [{"id": id_, "name": name} for name, id_ in self.workflows.items()], "workflows")

    def _dispatch(self, request, workflow):
        self.dispatched.append((workflow, request.body))
        return Answer(204)

    def _list_artifacts(self, request):
        named = [one for one in self.artifacts if request.query.get("name") in (None, one["name"])]
        # By id, which need not be the order of time.
        return self.page(request, named[::-1], "artifacts")

    def _list_annotations(self, request, job_id):
        return self.page(request, self.annotations.get(int(job_id), []))

    def _run(self, run_id):
        return next((run for run in self.runs + self._unlisted_runs if run["id"] == int(run_id)), None)

    def _get_run(self, request, run_id):
        return Answer(200, run) if (run := self._run(run_id)) else NOT_FOUND

    def _get_job(self, request, job_id):
        found = (Answer(200, job) for jobs in self.jobs.values() for job in jobs if job["id"] == int(job_id))
        return next(found, NOT_FOUND)

    def _list_jobs(self, request, run_id):
        jobs = self.jobs[int(run_id)]
        if request.query.get("filter") != "all":
            jobs = [job for job in jobs if job["run_attempt"] == self._run(run_id)["run_attempt"]]
        if min(int(request.query.get("per_page", 30)), len(jobs)) > self.largest_page_of_jobs:
            return Answer(502, {"message": "Server Error"})
        return self.page(request, jobs, "jobs")

    def _redirect_to_log(self, request, job_id):
        path = f"/{job_id}"
        if path not in self.log_host.files:
            if int(job_id) in self.annotations:
                return NOT_FOUND
            if self._get_job(request, job_id).body.get("conclusion") != "success":
                return Answer(410, {"message": "Server Error"})
            self.log_host.files[path] = _stamped(self.passing_output)
        return Answer(302, headers={"Location": f"{self.log_host.url}{path}?sig=signedSecret"})

    def _rerun_failed(self, request, run_id):
        return self._rerun(self._run(run_id), lambda job: job["conclusion"] in ("failure", "cancelled"))

    def _rerun_job(self, request, job_id):
        return self._rerun(
            self._run(self._get_job(request, job_id).body["run_id"]), lambda job: job["id"] == int(job_id)
        )

    def _rerun(self, run, chosen):
        names = [
            job["name"] for job in self.jobs[run["id"]] if job["run_attempt"] == run["run_attempt"] and chosen(job)
        ]
        if run["status"] != "completed" or not names:
            return Answer(403, {"message": "This run is already running, or the job is not in its current attempt"})
        self.add_attempt(run, dict.fromkeys(names, "queued"))
        return Answer(201, {})
